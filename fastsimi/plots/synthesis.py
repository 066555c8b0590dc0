"""Clean, synthesised and degraded bands, one above another: Figure 2 of Karbasi et al. (2016)."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from .figure import new_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ..scorers.named import Model

_RANGE_DB = 50


def plot_synthesis(
    clean: ArrayLike | None,
    degraded: ArrayLike,
    fs: int,
    model: "Model" = None,
    *,
    transcript: str | None = None,
) -> "Figure":
    """Show the third-octave bands that a twin HMM synthesises from `degraded`.

    `clean` is only shown, and may be None. Each panel is in dB below its own peak.

    >>> import fastsimi
    >>> from fastsimi.stimuli import add_noise, demo_sentences, white_noise
    >>> speech, texts = zip(*[(s.samples, s.text) for s in demo_sentences()])
    >>> model = fastsimi.train(speech, 16000, texts, noises=["white"])
    >>> noisy = add_noise(speech[0], white_noise(160000), 0)
    >>> figure = plot_synthesis(speech[0], noisy, 16000, model)
    """
    from ..signals.frames import BAND_CENTRES, BANDS, HOP, RATE
    from ..twin import as_model
    from ..twin.common.features import STOI_ROWS

    hmm = as_model(model)
    figure = new_figure(8, 4.6 if clean is None else 6.6)
    alignment = hmm.align(degraded, fs, transcript)
    heard = f": \u201c{alignment.transcript:.70}\u201d" if alignment.transcript else ""
    panels = {} if clean is None else {"Clean": hmm._analyse("clean", clean, fs).envelopes}
    panels[f"Synthesised{heard}"] = hmm._synthesise(alignment)
    panels["Degraded"] = hmm._analyse("degraded", degraded, fs).envelopes

    axes = figure.subplots(len(panels), sharex=True)
    for axis, (title, envelopes) in zip(axes, panels.items(), strict=True):
        bands = envelopes[STOI_ROWS] + 1e-20
        start, stop = (np.array([0, bands.shape[1]]) + 0.5) * HOP / RATE
        image = axis.imshow(
            20 * np.log10(bands / bands.max()),
            origin="lower",
            aspect="auto",
            extent=(start, stop, -0.5, BANDS - 0.5),
            cmap="magma",
            vmin=-_RANGE_DB,
            vmax=0,
        )
        axis.set_title(title, loc="left", parse_math=False)
        axis.set_yticks(range(0, BANDS, 3), [f"{centre:.0f}" for centre in BAND_CENTRES[::3]])
        axis.set_ylabel("Band centre (Hz)")
    axes[-1].set_xlabel("Time (s)")
    figure.colorbar(image, ax=axes, label="Level (dB)", aspect=35)
    return figure
