"""The two ways in which input can be wrong: for a whole call, or for one item of it."""


class InputError(ValueError):
    """A wrong argument, option or file. The message names it and says what to do."""


class Unscorable(Exception):
    """One item has no score. It becomes a row with this status and reason, and the run goes on."""

    def __init__(self, status: str, reason: str) -> None:
        super().__init__(status, reason)
        self.status = status
        self.reason = reason


class ScoreWarning(RuntimeWarning):
    """A call that returns bare scores gave NaN for some of them."""
