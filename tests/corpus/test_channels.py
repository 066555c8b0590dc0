import io
import json
from types import SimpleNamespace

import numpy as np
import pytest

from fastsimi import BlindScorer, InputError, blind
from fastsimi.corpus import BatchScorer, find_pairs, reading, score_stream
from tests.corpora import FS, encode, outcomes, pair, rows_of, save, stoi, write

pytestmark = pytest.mark.usefixtures("here")
CLEAN, NOISY = pair("a")


@pytest.mark.parametrize("long", [reading.LONG, 1000])
@pytest.mark.parametrize(
    ("first", "taken"), [(0 * NOISY, "1"), (NOISY // 12, "1"), (NOISY // 8, "0")]
)
def test_the_first_channel_is_taken_unless_it_is_much_quieter(
    here, monkeypatch, long, first, taken
):
    monkeypatch.setattr(reading, "LONG", long)
    write(here / "two.wav", np.c_[first, NOISY])
    (row,) = rows_of(find_pairs("clean/a.wav", "two.wav"))
    assert (row["channel"], row["clean_channel"]) == (taken, "0")
    assert row["stoi"] == pytest.approx(stoi("a"), abs=1e-3)


def test_both_sides_take_the_same_channel_if_they_can():
    hiss = np.random.default_rng(0).permutation(NOISY)
    cleans, degradeds = [np.c_[0 * CLEAN, CLEAN]] * 2, [np.c_[hiss, NOISY], np.c_[NOISY, 0 * NOISY]]
    found = BatchScorer(fs=FS)(cleans, degradeds)
    assert (list(found["channel"]), list(found["stoi"])) == (["1", "0"], [stoi("a")] * 2)


def test_a_row_for_each_channel(here):
    write(here / "noisy/a.wav", np.c_[CLEAN, NOISY])
    (here / "noisy/c.wav").write_text("?")
    wanted = [
        ("a#ch0", pytest.approx(1)),
        ("a#ch1", stoi("a")),
        ("b", stoi("b")),
        ("c", "unreadable"),
    ]
    assert outcomes(find_pairs("clean", "noisy"), channel="all") == wanted
    pairs = [(f"clean/{key}.wav", f"noisy/{key}.wav") for key in "bbbbba"]
    rows = list(score_stream(pairs, channel="all"))
    assert [(row["index"], row["channel"]) for row in rows[4:]] == [(4, "0"), (5, "0"), (5, "1")]
    assert rows[-1]["stoi"] == stoi("a")


def test_a_file_for_each_channel():
    files = ["clean/a.wav", "noisy/a.wav"]
    save("m.scp", f"a {' '.join(files)}")
    save("m.json", json.dumps({"id": "a", "audio_filepath": files}))
    for source in ("m.scp", "m.json"):
        assert outcomes(find_pairs("clean", source), channel=1) == [("a", stoi("a"))]
    assert (
        list(BatchScorer(channel=1)(files[:1] * 2, [files, tuple(files)])["stoi"])
        == [stoi("a")] * 2
    )


def test_the_choice_applies_to_arrays_and_decoded_cells():
    both = np.stack([CLEAN, NOISY])
    decoded = SimpleNamespace(get_all_samples=lambda: SimpleNamespace(data=both, sample_rate=FS))
    forms = [both, both.T, (both, FS), {"array": both, "sampling_rate": FS}, decoded]
    assert list(BatchScorer(fs=FS, channel=1)([CLEAN] * 5, forms)["stoi"]) == [stoi("a")] * 5
    assert BatchScorer(fs=FS, channel=2).row((CLEAN, both))["status"] == "no_such_channel"
    opposed = np.c_[NOISY, -NOISY]
    found = BatchScorer(fs=FS, channel="mean")([CLEAN] * 2, [opposed, encode(opposed)])
    assert list(found["status"]) == ["channels_cancel"] * 2


@pytest.mark.parametrize("library", ["pyarrow", "polars", "pandas"])
def test_a_table_with_stretches_and_channels(library, here):
    module = pytest.importorskip(library)
    write(here / "two.wav", np.c_[CLEAN, NOISY])
    cells = {
        "clean": [CLEAN.tolist()] * 2,
        "degraded": [["two.wav"], ["clean/a.wav", "noisy/a.wav"]],
    }
    cells |= {"start": [0.25, None], "end": [1.25, None], "channel": [1, 1]}
    table = module.table(cells) if library == "pyarrow" else module.DataFrame(cells)
    found = BatchScorer(fs=FS)(table)["stoi"]
    assert list(found) == pytest.approx([stoi("a", 4000, 20000), stoi("a")], abs=1e-6)
    whole = BatchScorer(fs=FS, ignore_columns=["start", "end", "channel"])(table)["stoi"]
    assert list(whole) == pytest.approx([1, 1])


def test_file_objects_may_be_shared_or_closed():
    shared, closed = io.BytesIO(encode(CLEAN)), io.BytesIO()
    closed.close()
    found = BatchScorer(threads=2)([shared] * 9, [io.BytesIO(encode(NOISY))] * 8 + [closed])
    assert (list(found["stoi"][:8]), found["status"][8]) == ([stoi("a")] * 8, "unreadable")


def test_a_blind_stream(here):
    def stream():
        with (here / "noisy/a.wav").open("rb") as file:
            yield file
        yield from ("noisy/a.wav", (NOISY, FS))

    scores = [row["blind_stoi"] for row in score_stream(stream(), BlindScorer())]
    assert scores == pytest.approx(list(blind([NOISY] * 3, FS)["blind_stoi"]))
    with pytest.raises(InputError, match="needs a blind scorer"):
        next(score_stream(["noisy/a.wav"]))
