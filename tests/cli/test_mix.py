import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner
from scipy.signal import resample_poly, welch

import fastsimi
from fastsimi import stimuli
from fastsimi.cli import main
from fastsimi.evaluation import Logistic, WordsMapping
from tests.corpora import write_folders, write_manifest

SENTENCES = stimuli.demo_sentences()[:2]


def run(command, exit_code=0):
    result = CliRunner().invoke(main, command, catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result.output


def rows_of(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


def read(name):
    return soundfile.read(Path("out", name))[0]


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in Path(folder).rglob("*.*") if p.is_file()}


@pytest.fixture(autouse=True)
def _clean_speech(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("clean").mkdir()
    for sentence in SENTENCES:
        shutil.copy(sentence.path, "clean")
    soundfile.write("hum.wav", 0.1 * np.sin(2 * np.pi * 1000 * np.arange(44100) / 44100), 44100)
    soundfile.write("hall.wav", np.r_[np.zeros(90), 0.8, np.zeros(799), 0.6], 16000)


def test_mixtures_have_their_snr_and_are_never_clipped():
    run("mix clean -o out --noise white --noise babble --noise hum.wav --snr=-40,0 --snr 20")
    rows = rows_of("out/manifest.csv")
    assert len(rows) == 2 * 3 * 3
    for row in rows:
        clean, mixture = read(row["clean"]), read(row["degraded"])
        assert np.abs(mixture).max() < 0.991
        assert float(row["gain_db"]) < 0 or row["snr_db"] != "-40.0"
        noise = mixture / 10 ** (float(row["gain_db"]) / 20) - clean
        snr = 10 * np.log10(np.sum(clean**2) / np.sum(noise**2))
        assert snr == pytest.approx(float(row["snr_db"]), abs=0.01)
    assert np.array_equal(read("clean/ferry.wav"), SENTENCES[0].samples)
    hertz, power = welch(read("hum_-40dB/ferry.wav"), 16000)
    assert hertz[power.argmax()] == 1000


def test_processed_conditions_are_those_of_the_functions():
    run("mix clean/ferry.flac -o out --snr 5 --mask=-3 --subtract 2 --room hall.wav --stft 256 512")
    clean, mixture = read("clean/ferry.wav"), read("speech-shaped_5dB/ferry.wav")
    noise, stft = mixture - clean, stimuli.Stft(256, 512)
    expected = {
        "mask-3": stimuli.ideal_binary_mask(clean, noise, 16000, criterion_db=-3, stft=stft),
        "subtract2": stimuli.spectral_subtraction(mixture, noise, 16000, alpha=2, stft=stft),
        "room-hall": 0.8 * mixture + 0.6 * np.r_[np.zeros(800), mixture[:-800]],
    }
    for name, samples in expected.items():
        assert np.std(read(f"speech-shaped_5dB_{name}/ferry.wav") - samples) < 0.01 * samples.std()


def test_a_room_needs_no_noise():
    run("mix clean -o out --room hall.wav")
    assert {row["condition"] for row in rows_of("out/manifest.csv")} == {"quiet_room-hall"}


def test_the_seed_alone_settles_the_files(monkeypatch):
    for name, seed, threads in [("a", 1, "1"), ("b", 1, "2"), ("c", 2, "1")]:
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        run(f"mix clean -o {name} --noise babble --snr 0 --seed {seed}")
    assert contents("a") == contents("b") != contents("c")


def test_odd_recordings_are_mixed_and_bad_ones_named():
    faint = 1e-9 * resample_poly(SENTENCES[0].samples, 3, 1)
    soundfile.write("clean/faint.wav", np.c_[faint, 0 * faint], 48000, "FLOAT")
    soundfile.write("clean/silent.wav", np.zeros(16000), 16000)
    Path("clean/broken.wav").write_text("no audio")
    output = run("mix clean -o out --snr 0", exit_code=1)
    assert "Skipped broken" in output
    assert "Skipped silent: silent is silent" in output
    mixture, fs = soundfile.read("out/speech-shaped_0dB/faint.wav")
    assert (fs, np.corrcoef(mixture, faint)[0, 1]) == (48000, pytest.approx(0.5**0.5, abs=0.02))


def test_a_key_cannot_leave_the_folder():
    Path("wav.scp").write_text("../../up clean/ferry.flac\n")
    run("mix wav.scp -o out --snr 0")
    assert rows_of("out/manifest.csv")[0]["degraded"] == "speech-shaped_0dB/up.wav"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-o out", "--snr"),
        ("-o out --snr 500", "SNR must lie"),
        ("-o out --snr 0 --subtract=-1", "alpha"),
        ("-o out --snr 0 --mask 0 --stft 511 512", "even frame"),
        ("-o out --snr 0 --noise pink", "white, speech-shaped, babble"),
        ("-o out --snr 0 --noise hum.wav --noise ./hum.wav", "one name"),
        ("-o clean --snr 0", "--overwrite"),
        ("-o . --snr 0 --overwrite", "holds the input"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(options, message):
    before = contents(".")
    assert message in run(f"mix clean {options}", exit_code=2)
    assert contents(".") == before


def test_from_mix_through_score_with_a_mapping_to_a_threshold():
    curve = Logistic(-50, 4)
    WordsMapping({"simi": curve}).save("mapping.json")
    run("mix clean -o out --snr=-15:5:5 --mask 0")
    run("score out/manifest.csv --keep snr_db,processing --mapping mapping.json -o scores.csv -j 1")
    for row in rows_of("scores.csv"):
        simi = fastsimi.simi(
            read("clean/" + row["key"].split("/")[1] + ".wav"), read(row["key"] + ".wav"), 16000
        )
        assert float(row["simi_words_correct"]) == pytest.approx(curve(simi), abs=1e-4)
    run("srt scores.csv --mapping mapping.json -o srt.csv")
    plain, masked = rows_of("srt.csv")
    assert -12 < float(plain["srt_db"]) < -3
    assert masked["status"] == "below_sweep" or float(masked["srt_db"]) < float(plain["srt_db"])


def test_plot_aligns_as_score_does_and_names_what_it_cannot_draw():
    pytest.importorskip("matplotlib")
    soundfile.write("late.wav", np.r_[np.zeros(480), SENTENCES[0].samples], 16000)
    assert "0.2000, once a delay of 30.0 ms" in run("plot clean/ferry.flac late.wav -o lost.png")
    assert Path("lost.png").read_bytes().startswith(b"\x89PNG")
    assert "--overwrite" in run("plot clean/ferry.flac late.wav -o lost.png", exit_code=2)
    assert "length_mismatch" in run("plot clean/ferry.flac hum.wav -o other.png", exit_code=2)


def test_of_a_manifest_of_pairs_the_clean_side_is_mixed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_folders(tmp_path)
    write_manifest(tmp_path / "m.csv", 1)
    CliRunner().invoke(main, ["mix", "m.csv", "-o", "out", "--snr", "0", "--noise", "White"])
    assert np.array_equal(soundfile.read("out/clean/0-0.wav")[0], soundfile.read("clean/a.wav")[0])
