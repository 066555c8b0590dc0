"""The columns that a row can carry besides its source's own: they follow from its key or file."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from pathlib import Path

from ...io.tables.columns import find_column, require_column
from ...urls import is_remote, redacted
from ..items import Item, Recording
from ..reading import find_file
from .kaldi import read_text, utterance_tables
from .listing import ALL_COLUMNS, PATH, Listing, Request
from .pairing import Pairing


def with_kept(
    items: Iterable[Item],
    listing: Listing,
    request: Request,
    pairing: Pairing,
    kaldi_lists: Sequence[str],
    source: str,
) -> tuple[Iterable[Item], list[str]]:
    """The items with all that `request.keep` asks for, and its names. Refuses a name it lacks."""
    if not request.keep:
        return items, []
    cwd = str(Path.cwd())

    @cache
    def table(path: str) -> dict[str, str]:
        return read_text(path)

    def look_up(path: str, item: Item) -> str | None:
        return table(path).get(item.key) or table(path).get(pairing.id_of(item.key))

    def shown(file: Recording) -> str:
        # A URL is whole already, so its store need not be asked.
        return redacted(file.path if is_remote(file.path) else find_file(file, cwd).path)

    def path_of(item: Item) -> str | None:
        if not (audio := item.degraded):
            return None
        paths = [shown(audio._replace(path=path, more=())) for path in (audio.path, *audio.more)]
        if audio.kind == "file" and audio.offset:
            return f"{paths[0]}:{audio.offset}"
        return " ".join(paths)

    cells: dict[str, Callable[[Item], str | None]] = {}
    if listing.folders:
        cells["folder"] = lambda item: item.key.rpartition("/")[0]
    for name in pairing.columns:
        cells[name] = partial(lambda name, item: pairing.column(name, item.key), name)
    for beside in reversed(kaldi_lists):
        cells |= {name: partial(look_up, path) for name, path in utterance_tables(beside).items()}
    wanted = [*cells, *[PATH] * (not listing.available)] if ALL_COLUMNS in request.keep else []
    cells.setdefault(PATH, path_of)
    if "speaker" in cells:
        cells |= dict.fromkeys(("spk", "utt2spk"), cells["speaker"])
    for name in request.keep:
        if name != ALL_COLUMNS and not find_column(name, listing.kept, source):
            wanted.append(require_column(name, dict.fromkeys([*listing.available, *cells]), source))
    added = [name for name in dict.fromkeys(wanted) if name not in listing.kept]
    own_path = listing.kept.index(PATH) if PATH in listing.kept else None

    def filled(item: Item) -> Item:
        kept = [*item.kept, *[cells[name](item) for name in added]]
        if own_path is not None and kept[own_path] is None and listing.folders:
            kept[own_path] = path_of(item)  # A loose file beside archives.
        return item._replace(kept=kept)

    return map(filled, items) if added or listing.folders else items, [*listing.kept, *added]
