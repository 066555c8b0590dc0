"""`fastsimi score` as a whole process, start-up included, on two cores.

The full run writes 7 GB of scratch files. FASTSIMI_BENCH_SCALE=0.1 makes every case a tenth as big.
"""

import csv
import io
import os
import shutil
import subprocess
import sys
import time
from typing import NamedTuple

import numpy as np
import pytest
import soundfile
from scipy.signal import resample_poly

import fastsimi
from tests.speech import needs_data, real_pairs

psutil = pytest.importorskip("psutil")
pytestmark = needs_data

SCALE = float(os.environ.get("FASTSIMI_BENCH_SCALE", "1"))
PAIRS = round(10_000 * SCALE)
SCORE = [sys.executable, "-m", "fastsimi", "score", "--workers", "2", "--overwrite"]
BASELINE = [sys.executable, "-m", "benchmarks.corpus_baselines"]


class Usage(NamedTuple):
    #: The peak of all its processes together, with the pages that they share counted once.
    megabytes: float
    first_row_s: float


def watch(command, record):
    """Run a command, and sample its memory and the record of its rows."""
    record.unlink(missing_ok=True)
    started, peak, first_row = time.perf_counter(), 0, None
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            try:
                family = [process, *process.children()]
                peak = max(peak, sum(member.memory_full_info().pss for member in family))
            except psutil.Error:
                continue
            if first_row is None and record.exists():
                with record.open("rb") as file:
                    if file.readline() and file.readline():
                        first_row = time.perf_counter() - started
            time.sleep(0.1 if time.perf_counter() - started < 30 else 0.5)
    assert process.returncode == 0
    return Usage(peak / 1e6, first_row or time.perf_counter() - started)


def read_column(path, name):
    with path.open() as file:
        return np.array([float(row[name]) for row in csv.DictReader(file)])


def as_pcm(clean, noisy):
    gain = 30000 / max(np.abs(clean).max(), np.abs(noisy).max())
    return [(signal * gain).astype(np.int16) for signal in (clean, noisy)]


@pytest.fixture(scope="module")
def speech():
    pairs = [as_pcm(*pair) for pair in zip(*real_pairs(120), strict=True)]
    fastsimi.score(*pairs[0], 16000)  # Fills the compile cache.
    return pairs


@pytest.fixture
def scratch(tmp_path):
    yield tmp_path
    shutil.rmtree(tmp_path)


def write_corpus(root, speech, format):
    """Separate files for all pairs, so that none is read twice. Returns their seconds."""
    for side, name in enumerate(("clean", "noisy")):
        (root / name).mkdir()
        for index, pair in enumerate(speech):
            soundfile.write(encoded := io.BytesIO(), pair[side], 16000, format=format)
            for number in range(index, PAIRS, len(speech)):
                (root / name / f"{number:05}.{format}").write_bytes(encoded.getvalue())
    os.sync()
    return sum(len(speech[number % len(speech)][0]) for number in range(PAIRS)) / 16000


@pytest.fixture(scope="module", params=["wav", "flac"])
def folders(request, speech, tmp_path_factory):
    root = tmp_path_factory.mktemp(request.param)
    yield request.param, root, write_corpus(root, speech, request.param)
    shutil.rmtree(root)


@pytest.mark.parametrize("who", ["fastsimi", "baseline"])
def test_folders(timed, folders, who):
    format, root, seconds = folders
    sides, rounds = [root / "clean", root / "noisy"], 3
    if who == "fastsimi":
        command = [*SCORE, *sides, "-m", "stoi", "-o", root / "out.csv"]
    elif format == "wav":
        who, command, rounds = "soundfile and pystoi", [*BASELINE, "pystoi", *sides], 1
    else:
        who, command = "decoding alone", [*BASELINE, "decode", *sides]
    printed = timed(
        f"`score`, {PAIRS:,} {format.upper()} pairs, STOI, two processes",
        who,
        lambda: subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout,
        audio_seconds=seconds,
        rounds=rounds,
        warm_up=False,
    )
    if "pystoi" in who and (root / "out.csv").exists():
        theirs = np.loadtxt(io.BytesIO(printed))
        np.testing.assert_allclose(read_column(root / "out.csv", "stoi"), theirs, atol=1e-5)


@pytest.mark.parametrize("rows", [round(rows * SCALE) for rows in (10_000, 100_000, 1_000_000)])
def test_manifest(timed, speech, scratch, rows):
    """Clips of one second keep the run short, and leave the runner's own cost in plain view."""
    loud = [pair for pair in speech if pair[0][8000:24000].std() > 2000]
    clips = [[signal[8000:24000] for signal in pair] for pair in loud]
    scorable = fastsimi.score(*zip(*clips, strict=True), 16000)["status"] == "ok"
    clips = [clip for clip, ok in zip(clips, scorable, strict=True) if ok]
    for index, clip in enumerate(clips):
        for name, signal in zip(("clean", "noisy"), clip, strict=True):
            soundfile.write(scratch / f"{name}{index}.wav", signal, 16000)
    # Links to one folder give every row paths of its own, so that no clean file looks shared.
    for link in range(1000):
        (scratch / f"talker{link}").symlink_to(".")
    with (scratch / "pairs.csv").open("w") as file:
        file.write("key,clean,degraded\n")
        for row in range(rows):
            folder, index = f"talker{row // 1000}/talker{row % 1000}", row % len(clips)
            file.write(f"utterance{row:07},{folder}/clean{index}.wav,{folder}/noisy{index}.wav\n")
    command = [*SCORE, scratch / "pairs.csv", "-m", "stoi", "-o", scratch / "out.csv"]
    timed(
        f"`score`, a manifest of {rows:,} one-second pairs, STOI, time a row",
        "fastsimi",
        lambda: watch(command, scratch / "out.csv.run"),
        audio_seconds=1,
        per=rows,
        rounds=1,
        warm_up=False,
        note=lambda usage: f"{usage.megabytes:.0f} MB, first row after {usage.first_row_s:.1f} s",
    )
    assert len(read_column(scratch / "out.csv", "stoi")) == rows


@pytest.mark.parametrize(("count", "memory"), [(1, 2), (4, 2), (4, 0.7)])
def test_long_files(timed, speech, scratch, count, memory):
    seconds, signals = round(3600 * SCALE), []
    for side, name in enumerate(("clean", "noisy")):
        stretch = resample_poly(np.concatenate([pair[side] for pair in speech[:30]]), 3, 1)
        signals.append(np.resize((0.9 * stretch).astype(np.int16), seconds * 48000))
        (scratch / name).mkdir()
        soundfile.write(scratch / name / "0.wav", signals[-1], 48000)
        for number in range(1, count):
            (scratch / name / f"{number}.wav").symlink_to("0.wav")
    command = [*SCORE, scratch / "clean", scratch / "noisy", "-o", scratch / "out.csv"]
    timed(
        f"`score --memory {memory}`, {count} x {seconds // 60} min at 48 kHz, SIMI, STOI and ESTOI",
        "fastsimi",
        lambda: watch([*command, f"--memory={memory}"], scratch / "out.csv.run"),
        audio_seconds=count * seconds,
        rounds=1,
        warm_up=False,
        note=lambda usage: f"{usage.megabytes:.0f} MB",
    )
    in_memory = fastsimi.score(*signals, 48000)
    for metric in ("simi", "stoi", "estoi"):
        assert (read_column(scratch / "out.csv", metric) == in_memory[metric]).all()
