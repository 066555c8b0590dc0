"""A recording's row does not depend on its company, and only what is asked for is compiled."""

import os
import subprocess
import sys

import numpy as np
import pytest

import fastsimi
from fastsimi.scoring import batches, checks
from tests.speech import synthetic_pair

FS = 16000


def awkward_pairs(count, seed):
    rng, pairs = np.random.default_rng(seed), []
    for index in range(count):
        x, y = synthetic_pair(rng.uniform(0.3, 2.5), snr_db=rng.uniform(-25, 20), seed=index)
        delay, silence = np.zeros(rng.choice([100, 3000, 12000])), 0 * y
        spoilt = [y, y, y[:-77], y[: len(y) // 2], np.r_[delay, y], np.roll(y, len(delay))]
        spoilt += [y[len(delay) :], y[::-1], silence, silence + 1, np.r_[y[1:], np.nan], y[:0]]
        y = spoilt[rng.integers(len(spoilt))] * rng.choice([1, 1e-9, 1e-200, 3e4])
        y = y.astype(rng.choice(["f8", "f4", ">f8"]))
        pairs.append((x * (rng.random() > 0.05), y))
    return zip(*pairs, strict=True)


@pytest.mark.parametrize("length", ["strict", "pad"])
@pytest.mark.parametrize("align", [False, True])
def test_one_pass_gives_the_bits_of_kernel_after_kernel(length, align, monkeypatch):
    clean, degraded = awkward_pairs(80, 9)
    # A pair at the edge of float32's range takes its whole chunk off the one pass.
    degraded = [y * 1e200 if 0 < float(np.abs(y).max(initial=0)) < 1e-99 else y for y in degraded]
    together = fastsimi.score(clean, degraded, FS, align=align, length=length)
    monkeypatch.setattr(checks, "fits_one_pass", lambda _: False)
    np.testing.assert_equal(
        together, fastsimi.score(clean, degraded, FS, align=align, length=length)
    )


@pytest.mark.parametrize("length", ["strict", "trim", "pad"])
@pytest.mark.parametrize("metrics", ["simi,stoi", list(fastsimi.METRICS)], ids=["framed", "all"])
@pytest.mark.parametrize("one_clean", [False, True])
def test_awkward_pairs_score_alone_as_in_any_chunk(length, one_clean, metrics, monkeypatch):
    clean, degraded = awkward_pairs(60, len(length))
    clean = [max(clean, key=np.std)] * len(clean) if one_clean else clean
    options = {"metrics": metrics, "length": length}
    alone = [fastsimi.score(x, y, FS, **options) for x, y in zip(clean, degraded, strict=True)]
    assert len({row["status"][0] for row in alone}) >= (2 if one_clean else 3)
    for threads, work in ((1, 10), (3, 0.01)):
        monkeypatch.setattr(batches, "_CHUNK_WORK", work)
        found = fastsimi.score(
            clean[0] if one_clean else clean, degraded, FS, threads=threads, **options
        )
        for name, column in found.items():
            np.testing.assert_array_equal(column, [row[name][0] for row in alone], name)


def test_a_metric_that_is_not_asked_for_is_not_compiled(tmp_path):
    code = "import numpy, fastsimi; x = numpy.sin(numpy.arange(9000) ** 2)\n"
    code += "fastsimi.score(x, x, 10000, 'stoi', align=False)"
    environment = os.environ | {"FASTSIMI_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", code], env=environment, check=True)
    compiled = {path.name.partition("-")[0] for path in tmp_path.iterdir()}
    assert {name.split(".")[2] for name in compiled} == {"runtime", "dsp", "metrics"}
    assert [name for name in compiled if ".metrics." in name] == [
        "fastsimi.kernels.metrics.stoi.stoi_scores"
    ]
