"""Giving each degraded recording its clean one: by key, or by what a pattern finds in the key."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

from ...errors import InputError
from ..items import Files, Item


class Pairing:
    """Pairs by the pattern's group `id`, else its unnamed groups, else its first, else all of it.

    Its other named groups are `columns`.
    """

    def __init__(self, pattern: str | None) -> None:
        try:
            self._pattern = None if pattern is None else re.compile(pattern)
        except re.error as error:
            raise InputError(f"`pattern` {pattern} is no regular expression: {error}") from error
        named = dict(self._pattern.groupindex) if self._pattern else {}
        count = self._pattern.groups if self._pattern else 0
        unnamed = [group for group in range(1, count + 1) if group not in named.values()]
        self._groups = [named["id"]] if "id" in named else unnamed or [min(count, 1)]
        self.columns = [name for name, group in named.items() if group not in self._groups]
        self.unused: dict[str, Item] = {}
        """The clean items that nothing was paired with, once `pair` has run out."""

    def column(self, name: str, key: str) -> str | None:
        """What the named group finds in a key."""
        found = self._pattern and self._pattern.search(key)
        return found[name] if found else None

    def pair(self, cleans: Iterable[Item], degradeds: Iterable[Item]) -> Iterable[Item]:
        """Each degraded item, with its clean recording or the reason why it has none."""
        if isinstance(cleans, Files) and isinstance(degradeds, Files) and not self._pattern:
            # ASCII keys have one spelling, so no two of them can pair with the same one.
            keys = degradeds.keys
            if cleans.keys == keys and "".join(keys).isascii():
                return Files(keys, [*degradeds.sides, *cleans.sides], degradeds.kept)
        return self._pair(cleans, degradeds)

    def _pair(self, cleans: Iterable[Item], degradeds: Iterable[Item]) -> Iterator[Item]:
        by_id: dict[str, Item] = {}
        rivals: dict[str, Item] = {}
        for clean in cleans:
            name = self.id_of(clean.key)
            if by_id.setdefault(name, clean) is not clean:
                rivals[name] = clean
        self.unused = by_id.copy()
        for item in degradeds:
            name = self.id_of(item.key)
            if name in rivals:
                raise InputError(
                    f"{item.key!r} pairs with two clean recordings, {_describe(by_id[name])} and "
                    f"{_describe(rivals[name])}: remove one, or tell them apart with `pattern`"
                )
            if partner := by_id.get(name):
                self.unused.pop(name, None)
                problem = item.problem or partner.problem
                options = item.options
                if partner.options:
                    options = {**partner.options, **(options or {})}
                yield Item(
                    item.key, item.degraded, partner.degraded, None, item.kept, problem, options
                )
            else:
                hint = "" if self._pattern else " (the pattern '[^/]+$' ignores folders)"
                unpaired = ("unpaired", f"no clean recording is named {name!r}{hint}")
                yield item._replace(problem=item.problem or unpaired)

    def id_of(self, key: str) -> str:
        """What a key is paired by."""
        key = unicodedata.normalize("NFC", key)  # macOS stores accents apart from their letters.
        found = self._pattern and self._pattern.search(key)
        return "/".join(found[group] or "" for group in self._groups) if found else key


def _describe(item: Item) -> str:
    return item.degraded.path if item.degraded else item.key
