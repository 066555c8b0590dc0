import json
import pickle
import tracemalloc

import numpy as np
import pytest
from pystoi import stoi
from scipy.signal import resample_poly

import fastsimi
from fastsimi import InputError, TwinHMM
from fastsimi.scorers.blind import BlindScorer
from fastsimi.signals.signal import Signal
from fastsimi.signals.streamed import StreamedSignal
from fastsimi.stimuli import add_noise, demo_sentences, shaped_noise, white_noise
from fastsimi.twin.common.features import STOI_ROWS, analyse
from fastsimi.twin.units.model import BUILTIN, builtin_model
from fastsimi.twin.units.pieces import PIECE_FRAMES, cut_up
from tests.corpora import row_of
from tests.speech import DATA, needs_data, read

FS = 16000
SPEECH = [sentence.samples for sentence in demo_sentences()]
TALK = np.concatenate(SPEECH)
NOISE = shaped_noise(1 / (1 + np.arange(200) / 10) ** 2, 60 * FS)
NOISY = [add_noise(x, NOISE, 0, seed=i) for i, x in enumerate(SPEECH)]


def blind_stoi(signals, fs=FS, **options):
    return fastsimi.blind(signals, fs, **options)["blind_stoi"]


def test_it_follows_pystoi_on_a_voice_that_it_never_heard():
    pairs = [(x, add_noise(x, NOISE, snr)) for x in SPEECH for snr in (-10, 0, 10, 20)]
    true = [stoi(clean, noisy, FS) for clean, noisy in pairs]
    result = fastsimi.blind([noisy for _, noisy in pairs], FS)
    assert list(result) == ["blind_stoi", "thmm_stoi", "speech_s", "status", "reason"]
    assert np.sqrt(np.mean((result["blind_stoi"] - true) ** 2)) < 0.07
    assert np.corrcoef(result["blind_stoi"], true)[0, 1] > 0.92
    assert np.corrcoef(result["thmm_stoi"], true)[0, 1] > 0.7
    assert blind_stoi(SPEECH).mean() > 0.95


@needs_data
@pytest.mark.parametrize("kind", ["noisy", "enhanced"])
def test_it_follows_pystoi_on_real_recordings(kind):
    files = sorted((DATA / "voicebank" / kind).iterdir())
    true = [stoi(read(f"voicebank/clean/{file.name}"), read(file), FS) for file in files]
    assert np.sqrt(np.mean((blind_stoi(list(map(read, files))) - true) ** 2)) < 0.06


def test_gain_type_rate_batch_and_threads_do_not_matter():
    x, alone = NOISY[0], blind_stoi(NOISY[0])[0]
    forms = [x * gain for gain in (1e-20, 0.003, 7e4, 1e20, -1)] + [x.astype(">f8")]
    np.testing.assert_allclose(blind_stoi(forms), alone, atol=1e-5)
    assert blind_stoi((x / abs(x).max() * 32000).astype(np.int16)) == pytest.approx(alone, abs=1e-3)
    assert blind_stoi(resample_poly(x, 441, 160), 44100) == pytest.approx(alone, abs=0.005)
    assert blind_stoi(resample_poly(x, 1, 2), 8000) == pytest.approx(alone, abs=0.04)
    assert blind_stoi(NOISY, threads=3)[0] == alone


def test_what_is_not_speech_scores_low():
    time = np.arange(5 * FS) / FS
    hiss = white_noise(len(time))
    sounds = {
        "silence": 0 * time,
        "offset": 0 * time + 0.1,
        "ticks": (np.arange(len(time)) % 4000 == 0) * 1.0,
        "dither": np.sign(hiss).astype(np.int16),
        "hiss": hiss,
        "short hiss": hiss[: FS // 2],
        "a minute of rumble": NOISE,
        "pulsing hiss": hiss * (1 + np.sin(2 * np.pi * 4 * time)),
        "bursts": hiss * (time % 0.5 < 0.2),
        "tone": np.sin(2 * np.pi * 1000 * time),
        "beeps": np.sin(2 * np.pi * 440 * time) * (time % 0.6 < 0.3),
        "hum": time * 50 % 1,
        "sweep": np.sin(2 * np.pi * (100 + 300 * time) * time),
    }
    result = fastsimi.blind(list(sounds.values()), FS, metrics=builtin_model().metrics)
    assert all(np.isfinite(result[name]).all() for name in builtin_model().metrics)
    scores = dict(zip(sounds, result["blind_stoi"], strict=True))
    assert {name: score for name, score in scores.items() if not 0 <= score < 0.4} == {}
    assert scores["silence"] == 0


@pytest.mark.parametrize(("samples", "floor"), [(1, 0), (4800, 0), (4800, 1e-3)])
def test_a_lone_click_or_burst_has_no_score(samples, floor):
    gains = np.where(np.abs(np.arange(3 * FS) - FS) < samples / 2, 1, floor)
    assert fastsimi.blind(white_noise(3 * FS) * gains, FS)["status"].tolist() == ["too_short"]


@pytest.mark.parametrize("seconds", [0.4, 0.7, 1.0, 1.5])
def test_one_sound_amid_silence_is_no_word(seconds):
    time = np.arange(round(seconds * FS)) / FS
    sounds = white_noise(len(time)), NOISE[: len(time)], np.sin(2800 * time), time * 120 % 1 - 0.5
    bursts = [
        np.pad(sound * shape, FS) + floor * white_noise(len(time) + 2 * FS, seed=1)
        for sound in sounds
        for shape in (1, np.hanning(len(time)), np.exp(-4 * time / seconds))
        for floor in (0, 1e-3)
    ]
    assert np.nanmax(blind_stoi(bursts)) < 0.4


def test_awkward_items_get_a_status_of_their_own():
    result = fastsimi.blind([SPEECH[0][:6399], np.append(SPEECH[0], np.nan), SPEECH[0]], FS)
    assert result["status"].tolist() == ["too_short", "non_finite", "ok"]
    assert np.isnan(result["blind_stoi"]).tolist() == [True, True, False]


def test_every_length_around_a_step_or_a_piece_is_scored_and_aligned():
    talk, model = resample_poly(TALK, 5, 8)[2000:], builtin_model()
    for frames in (*range(30, 42), *range(PIECE_FRAMES - 1, PIECE_FRAMES + 4), 1251):
        x = talk[: frames * 128 + 200]
        assert 0.6 < blind_stoi(x, 10000, metrics="blind_stoi")[0] <= 1
        posteriors = model.align(x, 10000).posteriors
        assert posteriors.shape == (128, frames)
        np.testing.assert_allclose(posteriors.sum(axis=0), 1, atol=1e-4)
        _, firsts, counts = cut_up(np.array([frames]))
        assert [*firsts, frames] == [0, *counts.cumsum()]
        assert counts.max() <= min(PIECE_FRAMES, counts.min() + 1)


def test_the_synthesis_is_nearer_the_clean_speech_than_the_noisy_input_is():
    noisy = add_noise(TALK, NOISE, -3)
    clean, heard = (analyse(Signal(x, FS)).envelopes[STOI_ROWS] for x in (TALK, noisy))

    def likeness(bands):
        return np.mean([np.corrcoef(*rows)[0, 1] for rows in zip(bands, clean, strict=True)])

    assert likeness(builtin_model().synthesise(noisy, FS)) > likeness(heard)


@pytest.mark.parametrize("floor", [0, 1e-3])
def test_long_pauses_do_not_count(floor):
    pause = floor * NOISE * TALK.std()
    result = fastsimi.blind([TALK, np.concatenate([pause, TALK, pause])], FS)
    assert result["blind_stoi"][1] == pytest.approx(result["blind_stoi"][0], abs=0.03)
    assert result["speech_s"][1] == pytest.approx(result["speech_s"][0], rel=0.15)


def test_a_streamed_recording_scores_the_same_in_memory_that_does_not_grow():
    block, scorer = add_noise(TALK, NOISE, 5), BlindScorer()

    def streamed(repeats):
        signal = StreamedSignal(lambda: [block] * repeats, FS)
        assert signal.finite
        tracemalloc.start()
        row, peak = row_of(scorer, signal), tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return row, peak

    row, peak = streamed(24)
    assert row == row_of(scorer, Signal(np.tile(block, 24), FS))
    assert streamed(90)[1] < 1.3 * peak


def test_windows_find_the_bad_stretch():
    talk = TALK[: 16 * FS + 5000].copy()
    talk[8 * FS : 12 * FS] = add_noise(talk[8 * FS : 12 * FS], NOISE, -8)
    result = fastsimi.blind_windows([talk, SPEECH[0]], FS, 4)
    assert result["recording"].tolist() == [0, 0, 0, 0, 1]
    assert result["start_s"].tolist() == [0, 4, 8, 12, 0]
    assert result["end_s"].tolist() == [4, 8, 12, len(talk) / FS, len(SPEECH[0]) / FS]
    assert (result["blind_stoi"] > 0.85).tolist() == [True, True, False, True, True]
    assert fastsimi.blind_windows([], FS)["blind_stoi"].shape == (0,)
    for wrong in (0, 0.5, np.nan, np.inf):
        with pytest.raises(InputError, match="window"):
            fastsimi.blind_windows(talk, FS, wrong)


def test_a_stored_model_still_gives_its_scores():
    """Users' models rest on the same arithmetic: change these only with the model file."""
    result = fastsimi.blind(NOISY[:2], FS, metrics=builtin_model().metrics)
    scores = [result[name] for name in builtin_model().metrics]
    np.testing.assert_allclose(
        scores, [[0.6718, 0.6399], [0.5184, 0.4621], [0.2636, 0.2981], [0.1277, 0.1183]], atol=5e-4
    )


def test_it_refuses_words():
    with pytest.raises(InputError, match="knows no words"):
        fastsimi.blind(SPEECH[0], FS, transcripts=["hello"])
    with pytest.raises(InputError, match="knows no words"):
        builtin_model().recognise(SPEECH[0], FS)


def test_the_model_is_small_and_survives_a_file_and_a_pickle(tmp_path):
    assert BUILTIN.stat().st_size < 5e6
    builtin_model().save(tmp_path / "copy.npz")
    for copy in (TwinHMM.load(tmp_path / "copy.npz"), pickle.loads(pickle.dumps(builtin_model()))):
        assert copy.fingerprint == builtin_model().fingerprint
        assert blind_stoi(NOISY[0], model=copy) == blind_stoi(NOISY[0])


def test_a_file_with_any_array_wrong_is_refused(tmp_path):
    arrays, rng = dict(np.load(BUILTIN)), np.random.default_rng(0)
    faults = [
        lambda a: a[..., :-1],
        lambda a: a[None],
        lambda a: a.astype(np.float64),
        lambda a: a * np.float32("nan"),
        lambda a: a + np.float32(1e30),
    ]
    for name in sorted(arrays.keys() - {"header"}):
        np.savez(tmp_path / "m.npz", **arrays | {name: rng.choice(faults)(arrays[name])})
        with pytest.raises(InputError, match="damaged"):
            TwinHMM.load(tmp_path / "m.npz")
    header = json.loads(arrays["header"].tobytes()) | {"training": 3}
    for change in (
        {"transitions": np.eye(128, dtype=np.float32)},
        {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)},
    ):
        np.savez(tmp_path / "m.npz", **arrays | change)
        with pytest.raises(InputError, match="damaged"):
            TwinHMM.load(tmp_path / "m.npz")
