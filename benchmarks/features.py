"""How the matrix runs each feature, from Python and as a command."""

import contextlib
import io
import math
import subprocess
import sys
from typing import NamedTuple

import soundfile

import fastsimi
from fastsimi.cli import main
from fastsimi.twin.words.model import WordHMM

LONGEST = 600
SUBTYPES = {"int16": "PCM_16", "float32": "FLOAT", "float64": "DOUBLE"}


class Clips:
    """A long (clean, degraded) pair cut into clips of one length, which repeat if too few."""

    def __init__(self, pair, fs, seconds, folder):
        length = round(seconds * fs)
        self._sides = pair[:, : pair.shape[1] // length * length].reshape(2, -1, length)
        self.fs, self.seconds, self.folder = fs, seconds, folder

    def arrays(self, count):
        return [[side[i % len(side)] for i in range(count)] for side in self._sides]

    def files(self, side, count):
        """A folder of the first `count` clips of one side, as WAV files."""
        folder, clips = self.folder / f"{side}-{count}", self._sides[side]
        if not folder.exists():
            folder.mkdir()
            for i in range(count):
                clip, file = clips[i % len(clips)], self.folder / f"{side}.{i % len(clips)}.wav"
                if not file.exists():
                    soundfile.write(file, clip, self.fs, SUBTYPES[clip.dtype.name])
                (folder / f"{i}.wav").hardlink_to(file)
        return folder


class Scoring(NamedTuple):
    #: None to score blind, with the built-in model.
    metrics: str | None

    trains, longest = False, LONGEST

    def count(self, cell):
        """The clips in one job."""
        if cell.seconds == LONGEST:
            return cell.threads
        return 64 if cell.interface == "command" else round(32 / cell.seconds)

    def call(self, clean, degraded, fs, threads):
        if self.metrics:
            return fastsimi.score(clean, degraded, fs, self.metrics, align=False, threads=threads)
        return fastsimi.blind(degraded, fs, threads=threads)

    def command(self, clips, count, threads):
        """With the defaults that users meet, so decoding and alignment count."""
        degraded = clips.files(1, count)
        if self.metrics:
            return ["score", clips.files(0, count), degraded, "-m", self.metrics, "-j", threads]
        return ["blind", degraded, "-j", threads]


class Training(NamedTuple):
    """A word model in one noise, or one step of adapting the built-in model."""

    words: bool

    trains = True

    @property
    def longest(self):
        return WordHMM.longest if self.words else LONGEST

    def count(self, cell):
        return math.ceil(8 / cell.seconds)

    def call(self, clean, _, fs, threads):
        if self.words:
            texts = _transcripts(len(clean), len(clean[0]) / fs)
            return fastsimi.train(clean, fs, texts, noises=["white"], threads=threads)
        return fastsimi.train(clean, fs, steps=1, threads=threads)

    def command(self, clips, count, threads):
        text, model = clips.folder / "text", clips.folder / "model.npz"
        texts = _transcripts(count, clips.seconds)
        text.write_text("".join(f"{i} {words}\n" for i, words in enumerate(texts)))
        options = ["--text", text, "--noise", "white"] if self.words else ["--steps", 1]
        return ["train", clips.files(0, count), *options, "-o", model, "--overwrite", "-j", threads]


def _transcripts(count, seconds):
    """Clips cut at any length have no true words, so each half second is given one of four."""
    return [
        " ".join("abcd"[(i + word) % 4] for word in range(round(2 * seconds))) for i in range(count)
    ]


FEATURES = {
    "SIMI": Scoring("simi"),
    "STOI": Scoring("stoi"),
    "ESTOI": Scoring("estoi"),
    "CSII": Scoring("csii_high,csii_mid,csii_low,csii_bif"),
    "NCM": Scoring("ncm"),
    "NSEC": Scoring("nsec"),
    "blind": Scoring(None),
    "words": Training(words=True),
    "units": Training(words=False),
}


def _check(status, rows, messages):
    """A few clips of half a second have no score, but a command that mostly fails is no timing."""
    if status and 2 * rows.count(b",ok") <= rows.count(b"\n"):
        sys.exit(messages)


def in_new_process(words):
    done = subprocess.run([sys.executable, "-m", "fastsimi", *map(str, words)], capture_output=True)
    _check(done.returncode, done.stdout, done.stderr.decode())


def in_this_process(words):
    """All of a command but the start of Python and the loading of the engine."""
    rows, messages = io.TextIOWrapper(io.BytesIO(), write_through=True), io.StringIO()
    try:
        with contextlib.redirect_stdout(rows), contextlib.redirect_stderr(messages):
            main(list(map(str, words)))
    except SystemExit as end:
        _check(end.code, rows.buffer.getvalue(), messages.getvalue())
