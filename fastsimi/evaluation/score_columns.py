"""Which columns of a table of scores are metrics."""

from collections.abc import Collection, Sequence

from ..errors import InputError
from .joining import FOLDER, KEY_NAMES, SNR_NAMES
from .mapping import WORDS_SUFFIX
from .sheet import Sheet

# What `score`, `blind` and `mix` write besides scores.
BOOKKEEPING = [*KEY_NAMES, FOLDER, "status", "reason", "duration_s", "delay_ms", "transcript"]
BOOKKEEPING += ["clean", "degraded", "noise", *SNR_NAMES, "processing", "gain_db"]
BOOKKEEPING += ["recording", "start_s", "end_s", "speech_s", "channel", "clean_channel", "index"]
BOOKKEEPING += ["input_channel", "input_clean_channel"]


def metric_columns(
    scores: Sheet, rows: Sequence[int], asked: Sequence[str], taken: Collection[str]
) -> list[str]:
    """The columns asked for, or else all columns of numbers that have no other job."""
    if asked:
        return list(dict.fromkeys(map(scores.require, asked)))
    others = {*taken, *map(scores.find, BOOKKEEPING)}
    found = [
        name
        for name in scores.columns
        if name not in others and not name.endswith(WORDS_SUFFIX)
        if scores.holds_numbers(name, rows)
    ]
    if not found:
        raise InputError(f"{scores.path} has no column of scores among {', '.join(scores.columns)}")
    return found
