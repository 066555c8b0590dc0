"""The library's messages name Python's arguments. On the command line they should name flags."""

import re

import click

_ARGUMENT = re.compile(r"`(\w+)(?:=True)?`")


def with_flags(message: str, command: click.Command | None = None) -> str:
    """A message in which `overwrite=True` has become --overwrite, if the command has that."""
    options = (command or click.get_current_context().command).params
    flags = {option.name: option.opts for option in options if isinstance(option, click.Option)}

    def flag(found: re.Match[str]) -> str:
        return next((name for name in flags.get(found[1], ()) if name.startswith("--")), found[0])

    return _ARGUMENT.sub(flag, message.replace("`find_recordings`", "`fastsimi blind`"))
