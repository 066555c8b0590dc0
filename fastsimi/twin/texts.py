"""Transcripts as callers give them, and the words in them."""

import unicodedata
from collections.abc import Iterable, Mapping

from ..errors import InputError

#: One transcript for one signal, or one for each signal of a batch.
Texts = str | Iterable[str | None]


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


def folded(word: str) -> str:
    """What spellings of a word have in common, whatever their case and Unicode form."""
    return unicodedata.normalize("NFC", word.casefold())
