"""Transcripts as callers give them, and the words in them."""

import unicodedata
from collections.abc import Iterable, Mapping

from ...errors import InputError

#: One transcript for one signal, or one for each signal of a batch.
Texts = str | Iterable[str | None]

_PUNCTUATION = '.,;:!?"\u201c\u201d\u201e\u00ab\u00bb\u2026'


def as_texts(transcripts: Texts | None, count: int) -> list[str | None]:
    """A transcript, or None, for each of `count` signals."""
    if transcripts is None:
        return [None] * count
    if isinstance(transcripts, Mapping) or not isinstance(transcripts, Iterable):
        raise TypeError(
            f"transcripts must be a list of strings in the signals' order; got {transcripts!r:.60}"
        )
    texts: list[str | None] = [transcripts] if isinstance(transcripts, str) else list(transcripts)
    if len(texts) != count:
        raise InputError(f"{len(texts)} transcripts came with {count} signals; give one for each")
    for index, text in enumerate(texts):
        if not isinstance(text, str | None):
            raise TypeError(f"transcripts[{index}] must be a string of words; got {text!r:.60}")
    return texts


def words_of(text: str | None) -> list[str]:
    """The words of a transcript, without the punctuation around them."""
    return [word for part in (text or "").split() if (word := part.strip(_PUNCTUATION))]


def folded(word: str) -> str:
    """What spellings of a word have in common, whatever their case and Unicode form."""
    return unicodedata.normalize("NFC", word.casefold())


def word_accuracy(said: Texts, heard: Texts) -> float:
    """1 less the word error rate: substitutions, deletions and insertions, over the words said.

    >>> word_accuracy(["bin blue now", "set red"], ["bin BLUE soon", "set red"])
    0.8
    """
    references = [said] if isinstance(said, str) else list(said)
    errors = total = 0
    for texts in zip(references, as_texts(heard, len(references)), strict=True):
        right, found = (list(map(folded, words_of(text))) for text in texts)
        row = list(range(len(found) + 1))
        for i, word in enumerate(right, 1):
            above, row = row, [i]
            for j, other in enumerate(found):
                row.append(min(above[j] + (word != other), above[j + 1] + 1, row[j] + 1))
        errors, total = errors + row[-1], total + len(right)
    if not total:
        raise InputError("said holds no words")
    return 1 - errors / total
