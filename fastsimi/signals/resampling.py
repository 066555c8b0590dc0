"""The resampling filter that pystoi takes from Octave, laid out for the kernel."""

import functools
import math

import numpy as np

from ..kernels.arrays import Doubles, Floats, Indices
from ..kernels.fft import POINT, plan_fft
from ..kernels.resample import BUNDLE, STRETCHES, Layout, Resampler
from ..kernels.vector import LANES

_BINS = 64
# Fast convolution pays while a cycle has few pairs of phases, each with a short filter.
_MOST_PHASE_PAIRS = 640
_MOST_OVERLAP = 40
# Long enough that neighbouring stretches share little, short enough that short clips waste little.
_DIRECT_STRETCH = 200


def _kaiser_sinc(up: int, down: int) -> Doubles:
    """The filter from its centre outwards, at the upsampled rate, and one zero for all beyond."""
    period = max(up, down)
    reach = math.ceil(52 * 20 * period / 28.714)
    time = np.arange(reach + 1)
    # The power series of the Bessel function I0 is several times quicker than numpy.i0, which
    # matters at odd rates, where the filter has millions of taps.
    argument = (0.1102 * 51.3 / 2) ** 2 * (1 - (time / reach) ** 2)
    taps = np.zeros(reach + 1)
    for k in range(16, -1, -1):
        taps *= argument
        taps += math.factorial(k) ** -2
    taps *= np.sinc(time / period)
    return np.append(taps * (up / (2 * taps.sum() - taps[0])), 0.0)


@functools.lru_cache(maxsize=8)
def plan_resampling(fs: int, rate: int) -> Resampler:
    """The tables that take a signal from `fs` to `rate`."""
    up, down = rate // math.gcd(fs, rate), fs // math.gcd(fs, rate)
    kernel = _kaiser_sinc(up, down)
    reach = len(kernel) - 2
    lead = reach // up
    phases = math.lcm(up, BUNDLE)
    cycle = phases * down // up
    outputs = np.arange(phases).reshape(-1, 1, BUNDLE)

    def taps_of(rows: Indices) -> Doubles:
        distances: Indices = np.abs(outputs * down - (rows[..., None] - lead) * up)
        return kernel.take(distances, mode="clip")

    first_rows = lead - (reach - outputs[:, 0, 0] * down) // up
    last_rows = lead + (reach + outputs[:, 0, -1] * down) // up
    width = int((last_rows - first_rows).max()) + 1
    overlap = (int(first_rows[-1]) + width - 1) // cycle
    taps = taps_of(first_rows[:, None] + np.arange(width + 1)).astype(np.float32)
    fft = plan_fft(_BINS)

    if phases * cycle <= _MOST_PHASE_PAIRS and overlap <= _MOST_OVERLAP:
        cycles, rows = _BINS - overlap, np.arange(_BINS * cycle)
        by_phase = taps_of(rows[None]).reshape(-1, _BINS, cycle, BUNDLE).swapaxes(0, 1)
        spectra = np.fft.ifft(by_phase, axis=0)
        responses = np.stack([spectra.real, spectra.imag], axis=-1)
        # A spare row after each phase keeps the phases out of each other's cache sets.
        stride, made = (_BINS + 1) * POINT, np.arange(cycles * phases)
        # The second forward transform stands in for the inverse, and so leaves time reversed.
        spectral = Layout(
            rows % cycle * stride + rows // cycle * POINT,
            made % phases * stride + fft.slots[-(made // phases)],
        )
    else:
        cycles = math.ceil(_DIRECT_STRETCH / phases)
        used = (cycles - 1) * cycle + int(first_rows[-1]) + width
        rows = np.arange(used + -used % LANES)
        responses, spectral = np.empty((0,) * 5), Layout(rows[:0], rows[:0])
    return Resampler(
        lead=lead,
        input_step=cycles * cycle,
        output_step=cycles * phases,
        cycle=cycle,
        taps=taps,
        first_rows=first_rows,
        direct=Layout(rows * POINT, np.arange(cycles * phases) * POINT),
        responses=np.ascontiguousarray(responses, np.float32),
        spectral=spectral,
        fft=fft,
    )


def resampled_length(length: int, fs: int, rate: int) -> int:
    return -(-length * rate // fs)


def output_buffer(count: int, plan: Resampler) -> Floats:
    """Room for `count` outputs, rounded up to the kernel's whole groups."""
    return np.empty(count + -count % (STRETCHES * plan.output_step), np.float32)
