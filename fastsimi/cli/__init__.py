"""The command line: one module a command, each importing the engine only once it runs."""

import click

from ..errors import InputError
from .evaluate import evaluate
from .srt import srt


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
            raise _UserMistake(str(error)) from error
        except click.UsageError as error:
            raise _UserMistake(error.format_message()) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="fastsimi")
def main() -> None:
    """Predict how intelligible speech is."""


main.add_command(evaluate)
main.add_command(srt)
