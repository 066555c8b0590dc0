"""What the summary says of the sources: the columns that were used, and what became no row."""

from collections import Counter
from collections.abc import Mapping
from pathlib import PurePosixPath

_KINDS = 12  # The commonest are named.


class Report:
    """Filled while sources are listed."""

    def __init__(self) -> None:
        self._columns: dict[str, None] = {}
        self._passed: Counter[str] = Counter()
        #: For each column of an archive that is not scored, its members.
        self.other_audio: Counter[str] = Counter()
        self.remarks: list[str] = []

    def used(self, meanings: Mapping[str, str]) -> None:
        """Note what each of these columns was taken for."""
        for name, meaning in meanings.items():
            self._columns[repr(name) if name == meaning else f"{name!r} ({meaning})"] = None

    def passed_over(self, name: str) -> None:
        """Count a file that is no audio."""
        path = PurePosixPath(name)
        hidden = path.name.startswith(".")
        self._passed["hidden" if hidden else path.suffix.lower() or "with no extension"] += 1

    def notes(self) -> list[str]:
        lines = {
            "Columns used": ", ".join(self._columns),
            "Files passed over as not audio": _counted(self._passed),
            "Audio in columns that are not scored": _counted(self.other_audio),
        }
        return [
            *(f"{title}: {line}" for title, line in lines.items() if line),
            *dict.fromkeys(self.remarks),
        ]


def _counted(counts: Counter[str]) -> str:
    named = counts.most_common(_KINDS)
    if others := counts.total() - sum(count for _, count in named):
        named.append(("of other kinds", others))
    return ", ".join(f"{count} {kind}" for kind, count in named)
