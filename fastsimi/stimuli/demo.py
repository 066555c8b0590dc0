"""The sentences that ship with the package. They are synthetic: see sentences/ABOUT.txt."""

from pathlib import Path
from typing import NamedTuple

from .waveform import Waveform

_FOLDER = Path(__file__).with_name("sentences")


class Sentence(NamedTuple):
    """One spoken sentence. `samples` has shape (samples,), and `path` is its FLAC file."""

    name: str
    text: str
    samples: Waveform
    fs: int
    path: Path


def demo_sentences() -> list[Sentence]:
    """Six sentences of one synthetic voice, about 3 s each at 16 kHz.

    >>> sentence = demo_sentences()[0]
    >>> sentence.name, sentence.fs
    ('ferry', 16000)
    """
    import soundfile

    sentences = []
    for line in (_FOLDER / "text.txt").read_text(encoding="utf-8").splitlines():
        name, text = line.split(maxsplit=1)
        path = _FOLDER / f"{name}.flac"
        samples, fs = soundfile.read(path, dtype="float32")
        sentences.append(Sentence(name, text, samples, fs, path))
    return sentences
