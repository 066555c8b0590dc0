"""How a command ends early. Never with code 1, which means "finished, with failed rows"."""

import os
import sys
import traceback
from textwrap import shorten
from typing import Any

import click

from ..errors import InputError
from ..io.termination import tidy_on_sigterm
from ..urls import redacted
from .flags import with_flags

_INTERRUPTED, _READER_GONE = 130, 141  # As a shell reports SIGINT and SIGPIPE.


class _CouldNotFinish(click.ClickException):
    exit_code = 2

    def __init__(self, message: str) -> None:
        super().__init__(redacted(message))


class Commands(click.Group):
    """Reports a user's mistake in one line."""

    def main(self, *arguments: Any, **options: Any) -> Any:
        # A quoted wildcard is ours to read. On Windows, Click would expand it.
        return super().main(*arguments, **{**options, "windows_expand_args": False})

    def invoke(self, ctx: click.Context) -> object:
        try:
            with tidy_on_sigterm():
                return super().invoke(ctx)
        except KeyboardInterrupt:
            sys.exit(_INTERRUPTED)
        except BrokenPipeError:
            # Python would fail again as it flushes at its exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(_READER_GONE)
        except (InputError, OSError) as error:
            command = self.commands.get(ctx.invoked_subcommand or "", self)
            raise _CouldNotFinish(with_flags(str(error), command)) from error
        except click.ClickException as error:
            message = redacted(error.format_message())  # Before it is cut short.
            if "extra argument" in message:  # As when the shell has expanded a wildcard.
                message = f"{shorten(message, 100)}: name a folder, or put a wildcard in quotes"
            raise _CouldNotFinish(message) from error
        except click.exceptions.Exit:
            raise
        except Exception as error:
            click.echo(redacted(traceback.format_exc()), err=True, nl=False)
            raise _CouldNotFinish(f"the command could not finish: {error!r}") from error
