"""How far a command is: a bar on a terminal, and a line now and then in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta

import click

LOG_SECONDS = 30.0


@contextmanager
def shown_progress(unit: str, *, bar: bool = True) -> Iterator[Callable[[int, int], None]]:
    """A function that takes the count done and the total. A stopped command says how far it got."""
    started = logged = time.monotonic()
    counts, meter, on_terminal = (0, 0), None, sys.stderr.isatty()

    def state() -> str:
        done, total = counts
        elapsed = timedelta(seconds=round(time.monotonic() - started))
        share = f"{done} of {total} {unit}s ({100 * done // total} %)" if total else f"0 {unit}s"
        return f"{share} in {elapsed}"

    def show(done: int, total: int) -> None:
        nonlocal counts, meter, logged
        counts = done, total
        if not on_terminal and time.monotonic() - logged >= LOG_SECONDS:
            logged = time.monotonic()
            click.echo(f"Done so far: {state()}", err=True)
        elif bar and on_terminal:
            if meter is None:
                from tqdm import tqdm

                tqdm.monitor_interval = 0  # No thread, since workers are forked.
                meter = stack.enter_context(tqdm(total=total, initial=done, unit=unit, leave=False))
            meter.update(done - meter.n)

    try:
        with ExitStack() as stack:
            yield show
    except KeyboardInterrupt:
        click.echo(f"Stopped after {state()}.", err=True)
        raise
