import itertools
import multiprocessing
from pathlib import Path

import numpy as np
import pytest

from fastsimi import InputError
from fastsimi.corpus import BatchScorer, score_stream
from tests.corpora import FS, KEYS, encode, pair, stoi

pytestmark = pytest.mark.usefixtures("here")
BATCH = {
    "clean": [encode(pair(key)[0]) for key in KEYS],
    "degraded": [encode(pair(key)[1], "FLAC") for key in KEYS],
}


def test_a_batch_takes_audio_in_any_form():
    clean, noisy = pair("a")
    forms = [
        noisy,
        noisy.tolist(),
        (noisy, FS),
        "noisy/a.wav",
        Path("noisy/a.wav"),
        encode(noisy),
        {"bytes": None, "path": "noisy/a.wav"},
        {"bytes": encode(noisy), "path": "a.wav"},
        {"array": noisy, "sampling_rate": FS, "path": None},
    ]
    bad = [b"?", "gone.wav", "a\0", None, {"bytes": None, "path": None}]
    columns = BatchScorer(fs=FS)([clean] * 14, bad + forms)
    assert list(columns["status"]) == ["unreadable"] * 5 + ["ok"] * 9
    np.testing.assert_allclose(columns["stoi"], [np.nan] * 5 + [stoi("a")] * 9, atol=1e-6)
    assert list(BatchScorer()([], [])) == list(columns)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([np.ones(9)], [np.ones(9)]), "give fs"),
        (([b""], []), "1 clean recordings came with 0"),
        (({"clean": []},), "no column 'degraded'"),
        (({"clean": "a.wav", "degraded": "b.wav"},), "batched=True"),
    ],
)
def test_a_wrong_call_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        BatchScorer()(*arguments)


def test_a_stream_is_lazy_ordered_and_safe_from_reused_buffers():
    taken = []

    def endless():
        buffers = np.empty((2, 24000))
        for key in itertools.cycle(KEYS):
            taken.append(key)
            buffers[:] = [signal[:24000] for signal in pair(key)]
            yield buffers[0], buffers[1]

    rows = list(itertools.islice(score_stream(endless(), fs=FS, threads=2), 30))
    assert [row["stoi"] for row in rows] == pytest.approx([stoi(k, 0, 24000) for k in KEYS] * 10)
    assert len(taken) < 40
    assert len(list(score_stream(zip(*BATCH.values(), strict=True)))) == 3


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_multiprocessing(method):
    if method not in multiprocessing.get_all_start_methods():
        pytest.skip(f"there is no {method} here")
    scorer = BatchScorer(threads=2)
    scorer(BATCH)
    with multiprocessing.get_context(method).Pool(2) as pool:
        for columns in pool.map_async(scorer, [BATCH] * 3).get(120):
            assert list(columns["stoi"]) == list(map(stoi, KEYS))


@pytest.mark.parametrize("processes", [None, 2])
def test_datasets_map(processes):
    datasets = pytest.importorskip("datasets")
    cells = {
        name: [{"bytes": audio, "path": None} for audio in [*BATCH[name], b"?"]] for name in BATCH
    }
    dataset = datasets.Dataset.from_dict(cells)
    for name in BATCH:
        dataset = dataset.cast_column(name, datasets.Audio(decode=False))
    scored = dataset.map(BatchScorer(), batched=True, batch_size=1, num_proc=processes)
    assert list(scored["stoi"])[:3] == list(map(stoi, KEYS))
    assert list(scored["status"]) == ["ok", "ok", "ok", "unreadable"]


def test_dask_bags():
    bag = pytest.importorskip("dask.bag")
    scored = bag.from_sequence([BATCH] * 2).map(BatchScorer()).compute(num_workers=2)
    assert [list(columns["stoi"]) for columns in scored] == [list(map(stoi, KEYS))] * 2
