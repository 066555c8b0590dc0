"""The two ways in which input can be wrong: for a whole call, or for one item of it."""

from .urls import redacted


class InputError(ValueError):
    """A wrong argument, option or file. The message names it and says what to do."""

    def __init__(self, message: str) -> None:
        super().__init__(redacted(message))


class Unscorable(Exception):
    """One item has no score. It becomes a row with this status and reason, and the run goes on."""

    def __init__(self, status: str, reason: str) -> None:
        self.status, self.reason = status, redacted(reason)
        super().__init__(status, self.reason)


class ScoreWarning(RuntimeWarning):
    """A call that returns bare scores gave NaN for some of them."""
