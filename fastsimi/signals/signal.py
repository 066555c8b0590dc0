"""One mono signal, with everything that has been worked out about it so far."""

import math
import numbers
import threading
from collections.abc import Callable, Hashable, Iterable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError, Unscorable
from ..kernels.dsp.samples import Extent, Samples, copy_samples
from ..kernels.runtime.arrays import Floats
from ..kernels.runtime.buffers import empty_floats
from .resampling import plan_resampling, resampled_length

MIN_RATE = 8_000
MAX_RATE = 192_000
MIN_SECONDS = 0.4
MAX_SECONDS = 6 * 3600

Result = TypeVar("Result")

_SCAN_BLOCK = 4096
_FIELDS = {np.dtype(kind): field for field, kind in enumerate(("f4", "f8", "i2"))}
_NO_SAMPLES: list[NDArray[Any]] = [np.frombuffer(b"", dtype) for dtype in _FIELDS]


def check_rate(fs: object, name: str = "fs") -> int:
    """A sample rate as an int, or an error that says what is wrong with it."""
    if type(fs) is not int:
        if getattr(fs, "ndim", None) == 0:
            fs = np.asarray(fs).item()
        if isinstance(fs, bool) or not isinstance(fs, numbers.Real):
            raise TypeError(f"{name} must be a sample rate in Hz, such as 16000; got {fs!r:.60}")
        if not float(fs).is_integer():
            raise InputError(f"{name} must be a whole number of Hz; got {fs}")
        fs = int(float(fs))
    if not MIN_RATE <= fs <= MAX_RATE:
        raise InputError(
            f"{name} must be from {MIN_RATE} to {MAX_RATE} Hz; got {fs}. "
            "Give the rate in Hz, and resample audio that lies outside this range"
        )
    return fs


def kernel_samples(array: NDArray[Any]) -> Samples:
    """An array as the kernels read it: contiguous, native and read-only, copied only if need be."""
    flags, field = array.flags, _FIELDS.get(array.dtype)
    if field is None or not (flags.contiguous and flags.aligned):
        kind, size = array.dtype.kind, array.itemsize
        if kind == "u":  # Unsigned PCM has its zero in the middle.
            array = array - 2.0 ** (8 * size - 1)
        native = "i2" if (kind, size) == ("i", 2) else "f8" if size >= 8 else "f4"
        return kernel_samples(np.array(array, native, order="C"))
    fields = _NO_SAMPLES.copy()
    fields[field] = array.view()
    fields[field].setflags(write=False)
    return Samples._make(fields)


def too_long(name: str) -> Unscorable:
    return Unscorable("too_long", f"{name} is longer than the limit of {MAX_SECONDS // 3600} hours")


class Signal:
    """Samples of any real type, which it never changes, at a checked rate. Threads may share it."""

    def __init__(self, samples: NDArray[Any], fs: int) -> None:
        self.fs = fs
        self.length = len(samples)
        self._samples = samples
        self._extent: Extent | None = None
        self._copies: dict[int, Floats] = {}
        self._derived: dict[Hashable, Any] = {}
        self._last_cut: tuple[int, int, Signal] | None = None
        self._lock = threading.RLock()

    @property
    def duration(self) -> float:
        return self.length / self.fs

    @property
    def finite(self) -> bool:
        return not math.isnan((self._extent or self._scanned())[1])

    @property
    def silent(self) -> bool:
        """Whether all samples are equal."""
        low, high = self._extent or self._scanned()
        return low >= high

    def at(self, rate: int) -> Floats:
        """The signal at `rate`, scaled by a power of two to a peak between 1/256 and 16.

        Resampling finds the range of the samples too, so ask for it before `finite` or `silent`.
        """
        copies = self._copies
        if rate not in copies:
            with self._lock:
                if rate not in copies:
                    copies[rate] = self._levelled(rate)
        return copies[rate]

    def blocks_at(self, rate: int) -> Iterable[Floats]:
        """`at(rate)` in blocks, but for a power of two. A streamed signal keeps none of them."""
        return [self.at(rate)]

    def derived(self, analyse: Callable[..., Result], *options: Hashable) -> Result:
        """`analyse(self, *options)`, computed once for all metrics and pairs that ask for it."""
        key, known = (analyse, options), self._derived
        if key not in known:
            with self._lock:
                if key not in known:
                    known[key] = analyse(self, *options)
        result: Result = known[key]
        return result

    def cut(self, start: int, stop: int) -> "Signal":
        """Samples `start` to `stop`, with zeros past the end."""
        if (start, stop) == (0, self.length):
            return self
        # One system's outputs tend to be short by the same amount, and can then share an analysis.
        last = self._last_cut
        if last is None or last[:2] != (start, stop):
            last = self._last_cut = (start, stop, self._cut(start, stop))
        return last[2]

    def check(self, name: str, rate: int | None = None) -> None:
        """Raise `Unscorable` if too long or not finite. A `rate` is prepared in the same pass."""
        if self.length > MAX_SECONDS * self.fs:
            raise too_long(name)
        if rate:
            self.at(rate)
        if not self.finite:
            raise Unscorable("non_finite", f"{name} holds NaN or infinity")

    def _cut(self, start: int, stop: int) -> "Signal":
        part = self._samples[start:stop]
        if missing := stop - start - len(part):
            zero = 2 ** (8 * part.itemsize - 1) if part.dtype.kind == "u" else 0
            part = np.concatenate([part, np.full(missing, zero, part.dtype)])
        return Signal(part, self.fs)

    def _scanned(self) -> Extent:
        with self._lock:
            self._extent = self._extent or self._read(None)[1]
            return self._extent

    def _levelled(self, rate: int) -> Floats:
        out, self._extent = self._read(rate)
        peak = max(self._extent[1], -self._extent[0])
        if peak > 0 and not 2.0**-8 <= peak <= 2.0**4:
            out *= 2.0 ** min(-math.frexp(peak)[1], 126)
        return out

    def _read(self, rate: int | None) -> tuple[Floats, Extent]:
        """One pass over the samples: their extent and, unless `rate` is None, a resampled copy."""
        samples = kernel_samples(self._samples)
        if rate is None or rate == self.fs:
            count = self.length if rate else 0
            out = empty_floats(count or _SCAN_BLOCK)
            low, high = copy_samples(samples, out)
        else:
            count = resampled_length(self.length, self.fs, rate)
            out, (low, high) = plan_resampling(self.fs, rate)(samples, 0, count)
        if not 2.0**-80 < max(high, -low) < 2.0**80 and self._rescale():
            return self._read(rate)
        return out[:count], (low, high)

    def _rescale(self) -> bool:
        """Bring finite samples at the edge of float32's range to a peak near 1, if they are."""
        if self._samples.dtype.kind != "f" or not self.length:
            return False
        peak = np.maximum(self._samples.max(), -self._samples.min())
        if peak == 0 or not np.isfinite(peak):
            return False
        self._samples = np.ldexp(self._samples, -np.frexp(peak)[1])
        return True
