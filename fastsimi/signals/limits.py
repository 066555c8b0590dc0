"""The sample rates and durations that can be scored."""

import numbers

import numpy as np

from ..errors import InputError

MIN_RATE = 8_000
MAX_RATE = 192_000
MIN_SECONDS = 0.4
MAX_SECONDS = 6 * 3600
TOO_LONG = f"is longer than the limit of {MAX_SECONDS // 3600} hours"

#: One sample rate, or the clean signals' and the degraded signals'.
Rates = int | tuple[int, int]


def check_rates(fs: Rates) -> tuple[int, int]:
    if isinstance(fs, tuple | list) and len(fs) == 2:
        return check_rate(fs[0], "fs[0]"), check_rate(fs[1], "fs[1]")
    rate = check_rate(fs)
    return rate, rate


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
