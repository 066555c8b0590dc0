import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

import fastsimi
from fastsimi import InputError, TwinHMM
from tests.twin import toy

VERSION_1 = Path(__file__).with_name("words_v1.npz")
SPEECH, TEXTS = toy.corpus(3, seed=7, slots=False)


def edited(path, header=(), **arrays):
    """The version-1 file with some of its header fields and arrays replaced, or dropped by None."""
    with np.load(VERSION_1) as file:
        members = {**file, **arrays}
    text = json.dumps(json.loads(members["header"].tobytes()) | dict(header))
    members["header"] = np.frombuffer(text.encode(), np.uint8)
    np.savez(path, **{name: array for name, array in members.items() if array is not None})
    return path


def test_a_saved_model_scores_the_same(tmp_path):
    toy.model().save(tmp_path / "model")
    assert [path.name for path in tmp_path.iterdir()] == ["model"]
    assert TwinHMM.load(tmp_path / "model").fingerprint == toy.model().fingerprint
    saved, kept = (fastsimi.blind(SPEECH, toy.FS, m) for m in (tmp_path / "model", toy.model()))
    np.testing.assert_equal(saved, kept)


def test_a_version_1_file_still_gives_its_scores():
    result = fastsimi.blind(SPEECH, toy.FS, VERSION_1)
    assert result["transcript"].tolist() == TEXTS
    np.testing.assert_allclose(result["thmm_stoi"], [0.98113, 0.97904, 0.98336], atol=1e-4)


def test_compression_and_byte_order_do_not_matter(tmp_path):
    with np.load(VERSION_1) as file:
        swapped = {k: a.astype(a.dtype.newbyteorder(">"), order="F") for k, a in file.items()}
    np.savez_compressed(tmp_path / "other.npz", **swapped)
    assert TwinHMM.load(tmp_path / "other.npz").fingerprint == TwinHMM.load(VERSION_1).fingerprint


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"header": {"version": 2}}, "version 2.*upgrade"),
        ({"header": {"kind": "phones"}}, "kind 'phones'.*upgrade"),
        ({"header": {"format": "other"}}, "not a fastsimi model"),
        ({"header": {"vocabulary": ["a", "a"]}}, "damaged.*vocabulary"),
        ({"syn": None}, "damaged.*lacks.*syn"),
        ({"loops": np.ones(3)}, "damaged.*loops"),
        ({"pause": np.array(np.nan)}, "damaged.*NaN"),
        ({"syn": np.array([{}], object)}, "damaged.*syn.*numbers"),
    ],
)
def test_a_wrong_file_is_refused_with_its_fault(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        TwinHMM.load(edited(tmp_path / "model.npz", **changes))


def test_foreign_files_are_refused(tmp_path):
    np.savez(tmp_path / "arrays.npz", x=np.ones(3))
    np.save(tmp_path / "array.npy", np.ones(3))
    (tmp_path / "empty").touch()
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match="not a fastsimi model"):
            TwinHMM.load(path)


def test_an_array_that_claims_to_be_huge_is_not_allocated(tmp_path):
    claim = io.BytesIO()
    description = {"descr": "<f8", "fortran_order": False, "shape": (10**13,)}
    np.lib.format.write_array_header_1_0(claim, description)
    with zipfile.ZipFile(edited(tmp_path / "model.npz", syn=None), "a") as archive:
        archive.writestr("syn.npy", claim.getvalue())
    with pytest.raises(InputError, match="not a whole array"):
        TwinHMM.load(tmp_path / "model.npz")


def test_damaged_bytes_give_a_clear_error_or_the_same_model(tmp_path):
    rng, whole = np.random.default_rng(0), np.fromfile(VERSION_1, np.uint8)
    fingerprint, refused = TwinHMM.load(VERSION_1).fingerprint, 0
    for trial in range(300):
        data = whole[: rng.integers(len(whole))] if trial % 5 == 0 else whole.copy()
        if trial % 5:  # Half of the time in the zip's directory, which no checksum covers.
            data[-rng.integers(1, 1500 if trial % 2 else len(data))] = rng.integers(256)
        data.tofile(tmp_path / "model.npz")
        try:
            assert TwinHMM.load(tmp_path / "model.npz").fingerprint == fingerprint
        except InputError:
            refused += 1
    assert refused > 150


def test_wrong_values_are_refused_or_safe_to_score_with(tmp_path):
    rng, outcomes = np.random.default_rng(1), set()
    with np.load(VERSION_1) as file:
        arrays = {name: array for name, array in file.items() if name != "header"}
    for name in list(arrays) * 15:
        array = arrays[name].copy()
        array.flat[rng.integers(array.size)] = rng.choice([-1, 0, 1e-8, 1, 3, 20, 9e5, 1e18])
        try:
            model = TwinHMM.load(edited(tmp_path / "model.npz", **{name: array}))
        except InputError:
            outcomes.add("refused")
        else:
            result = fastsimi.blind(SPEECH[0], toy.FS, model)
            assert np.isfinite(result["thmm_stoi"][0]) == (result["status"][0] == "ok")
            outcomes.add("scored")
    assert outcomes == {"refused", "scored"}
