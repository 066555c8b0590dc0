"""The CPU time that the parent of a corpus run spends on a row, which caps the cores it can use."""

import os
import time

import pytest
import soundfile

from fastsimi.corpus import Workers, find_pairs, score_corpus
from tests.speech import needs_data, real_pairs

pytestmark = needs_data

ROWS = 40_000


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """Links to 120 real pairs, so that every row has files of its own."""
    root, names = tmp_path_factory.mktemp("parent"), [f"p{n // 200}_{n:05}" for n in range(ROWS)]
    for side, signals in zip(("clean", "noisy"), real_pairs(120), strict=True):
        (root / side).mkdir()
        for number, name in enumerate(names):
            if number < len(signals):
                soundfile.write(root / side / f"{name}.wav", signals[number] / 4, 16000)
            else:
                os.link(root / side / f"{names[number % 120]}.wav", root / side / f"{name}.wav")
    lines = (f"{name},clean/{name}.wav,noisy/{name}.wav\n" for name in names)
    (root / "pairs.csv").write_text("key,clean,degraded\n" + "".join(lines))
    return root


@pytest.mark.benchmark(timer=time.process_time)
@pytest.mark.parametrize("sources", [("clean", "noisy"), ("pairs.csv",)])
def test_parent(timed, root, sources):
    def run():
        corpus = find_pairs(*[root / source for source in sources])
        workers = Workers(processes=True)
        return score_corpus(corpus, output=root / "out.csv", overwrite=True, workers=workers)

    kind = "two folders" if len(sources) == 2 else "a manifest"
    case = f"The parent's CPU time for a row, listing included, {ROWS:,} WAV pairs in {kind}"
    summary = timed(case, "fastsimi", run, per=ROWS, rounds=3, warm_up=False)
    assert (summary.rows, summary.failed) == (ROWS, 0)
