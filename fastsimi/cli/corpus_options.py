"""The options of the commands that read a corpus, and of those that score one."""

import re
from collections.abc import Callable
from typing import Any

import click

from ..io.tables.columns import split_names
from .options import INPUT_FILE, INPUT_FILE_OR_URL, overwrite_option

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def _together(*decorators: Decorator) -> Decorator:
    def apply(command: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def _channel(_: click.Context, __: click.Parameter, value: str) -> int | str:
    if not re.fullmatch(r"auto|mean|all|[0-9]{1,4}", value.lower()):
        raise click.BadParameter(f"{value!r} is not a number from 0, 'auto', 'mean' or 'all'")
    return int(value) if value.isdecimal() else value.lower()


def _shard(_: click.Context, __: click.Parameter, value: str) -> tuple[int, int]:
    found = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", value)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise click.BadParameter(f"{value!r} is not I/N, with I from 1 to N")
    return int(found[1]), int(found[2])


def _names(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> list[str]:
    return split_names(",".join(values))


def _settings(
    _: click.Context, __: click.Parameter, values: tuple[str, ...]
) -> dict[str, dict[str, str]]:
    options: dict[str, dict[str, str]] = {}
    for setting in values:
        if not (found := re.fullmatch(r"\s*(\w+)\.([\w-]+)\s*=(.*)", setting)):
            raise click.BadParameter(
                f"{setting!r} is not METRIC.OPTION=VALUE, as in simi.alpha=0.9"
            )
        options.setdefault(found[1].lower(), {})[found[2]] = found[3].strip()
    return options


set_option = click.option(
    "--set",
    "options",
    multiple=True,
    callback=_settings,
    metavar="METRIC.OPTION=VALUE",
    help="A metric's option. A manifest's column named METRIC.OPTION sets it row by row.",
)
channel_option = click.option(
    "--channel",
    default="auto",
    callback=_channel,
    metavar="N|auto|mean|all",
    help="Of multichannel files: one, from 0; auto (the default), which is the first unless it is "
    "much quieter than another; their mean; or all, each on its own.",
)
by_option = click.option("--by", metavar="COLUMNS", help="Group the summary by these columns.")
scp_option = click.option(
    "--scp-dir",
    type=click.Path(file_okay=False),
    help="Also write METRIC.scp here, with Kaldi's `key value` lines.",
)
metrics_option = click.option(
    "-m",
    "--metrics",
    multiple=True,
    default=["simi,stoi,estoi"],
    callback=_names,
    show_default=True,
    metavar="NAMES",
    help="Separated by commas. `fastsimi metrics` lists them.",
)

alignment_options = _together(
    click.option("--align/--no-align", default=True, help="Remove a clear, constant delay."),
    click.option(
        "--length",
        type=click.Choice(["strict", "trim", "pad"]),
        default="strict",
        help="If lengths differ by over 0.1 s: fail the pair (default), cut, or add zeros.",
    ),
)

#: Named as the keywords of `find_pairs` and `find_recordings`.
source_options = _together(
    click.option(
        "--segments", type=INPUT_FILE_OR_URL, help="Kaldi segments, if not beside the list."
    ),
    click.option("--key-column", metavar="NAME", help="A manifest's column of keys."),
    click.option(
        "--degraded-column",
        "--audio-column",
        metavar="NAME",
        help="The column, or tar member, of the audio.",
    ),
    click.option(
        "--ignore-columns",
        multiple=True,
        callback=_names,
        metavar="COLUMNS",
        help="A manifest's columns that say nothing about what to score.",
    ),
    click.option(
        "--audio-root",
        type=click.Path(file_okay=False),
        help="The folder in which a list's relative paths start.",
    ),
    click.option("--allow-commands", is_flag=True, help="Run the shell commands in Kaldi lists."),
    click.option("--allow-urls", is_flag=True, help="Fetch the URLs in a list from elsewhere."),
)

#: With `source_options`, all that `find_pairs` takes.
pair_options = _together(
    click.argument("clean"),
    click.argument("degraded", required=False),
    click.option("--pattern", metavar="REGEX", help="Pair files by what this finds in their keys."),
    click.option("--clean-column", metavar="NAME", help="The column, or member, of clean audio."),
)

#: All that `run_corpus` takes.
corpus_options = _together(
    source_options,
    channel_option,
    click.option(
        "-o",
        "--output",
        type=click.Path(dir_okay=False, allow_dash=True),
        help="A .csv, .tsv, .jsonl or .parquet file. Default: CSV on standard output.",
    ),
    click.option(
        "--keep",
        multiple=True,
        callback=_names,
        metavar="COLUMNS",
        help="Carry these columns through to the rows; '*' for all, path for the file read.",
    ),
    by_option,
    scp_option,
    click.option("--mapping", type=INPUT_FILE, help="Add words correct, as `evaluate` fitted it."),
    click.option(
        "--resume", is_flag=True, help="Finish an earlier run, or start if there is none."
    ),
    overwrite_option,
    click.option(
        "--shard", default="1/1", callback=_shard, metavar="I/N", help="Score part I of N, from 1."
    ),
    click.option(
        "-j",
        "--workers",
        "--threads",
        type=click.IntRange(1, 1024),
        metavar="N",
        help="Default: the cores that this process may use.",
    ),
    click.option("--scheduler", metavar="ADDRESS", help="Score on this Dask cluster."),
    click.option(
        "--memory",
        type=float,
        default=2.0,
        show_default=True,
        metavar="GB",
        help="For the long recordings being scored at one time.",
    ),
)
