"""Time to tidy up after SIGTERM, with which job schedulers end a job."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class _Terminated(KeyboardInterrupt):
    pass


@contextmanager
def tidy_on_sigterm() -> Iterator[None]:
    """SIGTERM unwinds the block as Ctrl-C does, unless the program has a handler of its own."""

    def terminate(*_: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)  # A second signal ends it at once.
        raise _Terminated

    ours = threading.current_thread() is threading.main_thread()
    if not ours or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, terminate)
    try:
        yield
    except _Terminated:
        signal.raise_signal(signal.SIGTERM)  # The sender sees the ending that it asked for.
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
