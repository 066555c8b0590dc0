"""One utterance explained: both signals' bands, and where SIMI finds the information lost."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .figure import new_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from ..metrics.simi import SimiDetail

_RANGE_DB = 50
_MAX_COLUMNS = 2000  # More frames than pixels are averaged, so that none is skipped.
_PAUSE = "0.8"


def plot_simi(detail: "SimiDetail", *, cap: float = 0.2) -> "Figure":
    """Draw what `fastsimi.simi_detail` gives. Pass `cap` if you changed it there.

    The information lost in a band and frame is what it lacks of the cap, so its mean over the
    clean signal's speech is 1 - SIMI / cap.
    """
    figure = new_figure(9.5, 7.2)
    grid = figure.add_gridspec(4, 2, width_ratios=(7, 1), height_ratios=(3, 3, 3, 1.3))
    figure.suptitle(f"SIMI {detail.score:.3f} of at most {cap:g} nats")
    hop = detail.times[1] - detail.times[0]
    span = (detail.times[0] - hop / 2, detail.times[-1] + hop / 2)

    def bands(row: int, title: str, values: NDArray[Any], **colours: Any) -> "Axes":
        axes = figure.add_subplot(grid[row, 0], facecolor=_PAUSE)
        extent = (*span, -0.5, len(values) - 0.5)
        image = axes.imshow(
            values, origin="lower", aspect="auto", interpolation="none", extent=extent, **colours
        )
        axes.set_title(title, loc="left", fontsize=10, y=1)
        axes.set_yticks(range(0, len(values), 3), [f"{hz:.0f}" for hz in detail.band_centres[::3]])
        axes.set_ylabel("Band (Hz)")
        axes.tick_params(labelbottom=False)
        if row < 2:
            bar = figure.add_subplot(grid[row, 1], frame_on=False, xticks=[], yticks=[])
            figure.colorbar(image, bar.inset_axes((0, 0, 0.15, 1)), label="dB re peak")
        else:
            key = axes.inset_axes((0.76, 1.04, 0.2, 0.06))
            figure.colorbar(image, key, location="top", ticks=[0, 50, 100], format="%d %%")
            key.tick_params(labelsize=8)
        return axes

    levels = {"cmap": "viridis", "vmin": -_RANGE_DB, "vmax": 0}
    bands(0, "Clean", _decibels(detail.clean_envelopes), **levels)
    bands(1, "Degraded", _decibels(detail.degraded_envelopes), **levels)
    lost = np.where(detail.clean_active, 100 * (1 - detail.information / cap), np.nan)
    title = "Information lost (grey: pauses, which do not count)"
    heat = bands(2, title, _thinned(lost), cmap="YlOrRd", vmin=0, vmax=100)

    by_band = figure.add_subplot(grid[2, 1], xlim=(0, 100), ylim=heat.get_ylim())
    by_band.barh(range(len(lost)), np.nanmean(lost, axis=1), color="firebrick")
    by_band.set_yticks([])
    by_band.set_title("% lost", fontsize=10)
    by_time = figure.add_subplot(grid[3, 0], xlim=span, ylim=(0, 100))
    means = _thinned(lost).mean(axis=0)
    by_time.fill_between(np.linspace(*span, len(means)), means, color="firebrick", linewidth=0)
    by_time.set(xlabel="Time (s)", ylabel="% lost")
    return figure


def _decibels(envelopes: NDArray[np.float32]) -> NDArray[np.float64]:
    power = _thinned(np.square(envelopes, dtype=np.float64))
    return 10 * np.log10(np.maximum(power / (power.max() or 1), 1e-10), dtype=np.float64)


def _thinned(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Means over runs of frames, passing over NaN."""
    frames = values.shape[1]
    starts = np.linspace(0, frames, min(frames, _MAX_COLUMNS), endpoint=False).astype(int)
    counts = np.add.reduceat(np.isfinite(values), starts, axis=1, dtype=np.float64)
    sums = np.add.reduceat(np.nan_to_num(values), starts, axis=1)
    return np.asarray(sums / np.where(counts, counts, np.nan), np.float64)
