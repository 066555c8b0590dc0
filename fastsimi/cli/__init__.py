"""The command line: one module a command, each importing the engine only once it runs."""

import atexit
import gc
import os
from textwrap import shorten

import click

from .. import __version__
from ..errors import InputError
from ..io.urls import redacted
from .bench import bench
from .blind import blind
from .demo import demo
from .evaluate import evaluate
from .flags import with_flags
from .merge import merge
from .metrics import metrics
from .mix import mix
from .plot import plot
from .score import score
from .srt import srt
from .train import train


class _UserMistake(click.ClickException):
    exit_code = 2


class _Commands(click.Group):
    """Reports a user's mistake in one line."""

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # Click ends quietly when the reader has gone.
        except (InputError, OSError) as error:
            command = self.commands.get(ctx.invoked_subcommand or "", self)
            raise _UserMistake(with_flags(str(error), command)) from error
        except click.UsageError as error:
            message = redacted(error.format_message())
            if "extra argument" in message:  # As when the shell has expanded a wildcard.
                message = f"{shorten(message, 100)}: name a folder, or put a wildcard in quotes"
            raise _UserMistake(message) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def main() -> None:
    """Predict how intelligible speech is."""
    # Commands bring their own workers. NumPy's BLAS would start a thread a core in each of them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    atexit.register(gc.freeze)  # Else Python spends 0.1 s at its exit collecting Numba's objects.


main.add_command(bench)
main.add_command(blind)
main.add_command(demo)
main.add_command(evaluate)
main.add_command(merge)
main.add_command(metrics)
main.add_command(mix)
main.add_command(plot)
main.add_command(score)
main.add_command(srt)
main.add_command(train)
