"""A tiny corpus, with the scores that the in-memory call gives it."""

import functools
import io
import sys
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import soundfile

import fastsimi
from fastsimi.corpus import Reader, score_corpus
from fastsimi.corpus.reading import load
from fastsimi.errors import Unscorable
from fastsimi.scoring.recordings import Utterance, chunks_of
from fastsimi.scoring.results import Results
from tests.speech import synthetic_pair

FS = 16000
KEYS = ("a", "b", "c")
FASTSIMI = [sys.executable, "-m", "fastsimi"]


@functools.cache
def pair(key):
    index = KEYS.index(key)
    signals = synthetic_pair(1.5 + index / 4, FS, snr_db=5 * index - 5, seed=index)
    return tuple((signal * 20000).astype(np.int16) for signal in signals)


def stoi(key, start=0, stop=None):
    return fastsimi.stoi(*(signal[start:stop] for signal in pair(key)), FS)


def encode(samples, format="WAV", fs=FS):
    file = io.BytesIO()
    soundfile.write(file, samples, fs, format=format)
    return file.getvalue()


def write(path, samples, fs=FS):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encode(samples, path.suffix[1:].upper(), fs))


def save(name, *lines):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes("".join(line + "\n" for line in lines).encode())
    return name


def save_tar(name, members, mode="w"):
    with tarfile.open(name, mode) as tar:
        for member, content in members.items():
            info = tarfile.TarInfo(member)
            info.size = len(content)
            tar.addfile(info, io.BytesIO(content))
    return name


def save_zip(name, members):
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
        for member, content in members.items():
            archive.writestr(zipfile.ZipInfo(member), content, zipfile.ZIP_DEFLATED)
    return name


def heard(corpus):
    """Each item's key, with the samples that are read for it or else its status."""

    def read(item):
        try:
            return load(Reader().clips(item)[0], "auto").signal.samples.tobytes()
        except Unscorable as failure:
            return failure.status

    return [(item.key, read(item)) for item in corpus]


def noisy(key, start=0, stop=None):
    """What `heard` gives for a stretch of a noisy recording."""
    return pair(key)[1][start:stop].tobytes()


def write_folders(root):
    for key in KEYS:
        for folder, samples in zip(("clean", "noisy"), pair(key), strict=True):
            write(root / folder / f"{key}.wav", samples)


def write_manifest(path, rows):
    """A manifest that goes round the three pairs, under keys that are not in sorted order."""
    lines = (
        f"{7 * n % rows}-{n},clean/{KEYS[n % 3]}.wav,noisy/{KEYS[n % 3]}.wav,{n % 3}\n"
        for n in range(rows)
    )
    path.write_text("key,clean,degraded,group\n" + "".join(lines))


def rows_of(corpus, scorer=None, **options):
    rows = []
    score_corpus(corpus, scorer, output=rows.append, **options)
    return rows


def outcomes(corpus, **options):
    """Each row's key, with its STOI or else its status."""
    rows = rows_of(corpus, **options)
    return [(row["key"], row["stoi"] if row["status"] == "ok" else row["status"]) for row in rows]


def expected(keys=KEYS):
    return [(key, stoi(own)) for key, own in zip(keys, KEYS, strict=True)]


def row_of(scorer, *signals, transcript=None):
    """The row of a (clean, degraded) pair of `Signal`s, or of one."""
    results = Results(1, scorer.columns)
    utterance = Utterance(signals[-1:], signals[:-1], transcript)
    scorer(*chunks_of({0: utterance}, results))
    return {name: column[0] for name, column in results.columns().items()}
