"""The fixture through which every suite reports to the table."""

import pytest


@pytest.fixture
def timed(benchmark):
    """Time `function` as one contender in one case, and return its result.

    `who` is "fastsimi", or the name of a peer or baseline that the same case compares it with.
    `per` divides the time, for a function that repeats the case that many times.
    """

    def run(case, who, function, *, audio_seconds=None, rounds=5, warm_up=True, per=1, note=""):
        benchmark.group = case
        benchmark.extra_info.update(who=who, audio_seconds=audio_seconds, per=per)
        result = benchmark.pedantic(function, rounds=rounds, warmup_rounds=int(warm_up))
        benchmark.extra_info["note"] = note(result) if callable(note) else note
        return result

    return run
