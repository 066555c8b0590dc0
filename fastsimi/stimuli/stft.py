"""A square-root-Hann STFT with half overlap, which resynthesises its input exactly."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ..errors import InputError
from .waveform import Waveform


class Stft(NamedTuple):
    """Frames of `frame` samples, an even number, zero-padded to `dft` points."""

    frame: int
    dft: int

    @classmethod
    def at(cls, fs: int) -> "Stft":
        """Frames of 32 ms, unpadded."""
        frame = 2 * round(0.016 * fs)
        return cls(frame, frame)

    def analyse(self, samples: Waveform) -> NDArray[np.complex64]:
        """Spectra of shape (frames, bins). Every sample lies in two frames."""
        from scipy.fft import rfft  # Faster than NumPy's in float32, but slow to import.

        window, hop = self._window(), self.frame // 2
        padded = np.pad(samples, (hop, hop + -len(samples) % hop))
        frames = sliding_window_view(padded, self.frame)[::hop] * window
        return rfft(frames, self.dft).astype(np.complex64, copy=False)

    def synthesise(self, spectra: NDArray[np.complex64], length: int) -> Waveform:
        """The `length` samples that `analyse` turns into these spectra."""
        from scipy.fft import irfft

        hop = self.frame // 2
        frames = irfft(spectra, self.dft)[:, : self.frame] * self._window()
        return np.asarray(frames[:-1, hop:] + frames[1:, :hop], np.float32).ravel()[:length]

    def _window(self) -> Waveform:
        if not 2 <= self.frame <= self.dft <= min(16 * self.frame, 2**16) or self.frame % 2:
            raise InputError(
                f"an STFT needs an even frame, and a DFT of 1 to 16 frames and at most {2**16} "
                f"points, not {self.frame} and {self.dft}"
            )
        return np.sin(np.pi * np.arange(self.frame) / self.frame).astype(np.float32)


def power(spectra: NDArray[np.complex64]) -> NDArray[np.float64]:
    """Squared magnitudes, in float64 so that no gain overflows them."""
    return np.square(np.abs(spectra), dtype=np.float64)
