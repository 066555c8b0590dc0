import soundfile
from click.testing import CliRunner

from fastsimi import METRICS, reference
from fastsimi.cli import main
from tests.speech import synthetic_pair


def run(*words):
    result = CliRunner().invoke(main, words, catch_exceptions=False)
    assert result.exit_code == 0
    return result.stdout


def test_every_metric_is_listed_with_its_range_needs_and_checks():
    entries = {entry.split()[0]: entry for entry in run("metrics").split("\n\n")}
    for name in METRICS:
        labels = [line.split("  ")[1] for line in entries[name].splitlines()[1:]]
        assert labels == ["range", *["options"] * (name == "simi"), "needs", "checked against"]
    assert " 0 to 0.2; higher is better; silence scores 0\n" in entries["simi"]
    assert "alpha=0.95" in entries["simi"]
    assert "pysepm" in entries["ncm"]
    assert "not its authors' code" in entries["nsec"]
    assert "not its authors' code" in entries["csii_bif"]


def test_files_are_scored_and_benchmarked_by_the_comparison_metrics(tmp_path):
    names, pair = ["csii_low", "csii_bif", "ncm", "nsec"], synthetic_pair()
    files = [str(tmp_path / name) for name in ("clean.wav", "degraded.wav")]
    for file, samples in zip(files, pair, strict=True):
        soundfile.write(file, samples, 16000, "FLOAT")
    output = tmp_path / "scores.csv"
    run("score", *files, "-m", ",".join(names), "-o", str(output))
    row = dict(zip(*(line.split(",") for line in output.read_text().splitlines()), strict=True))
    benched = [line.split() for line in run("bench", *files, "-m", ",".join(names)).splitlines()]
    for name, line in zip(names, benched[1:], strict=True):
        assert abs(float(row[name]) - getattr(reference, name)(*pair, 16000)) < 2e-5
        assert line[0] == name
        assert float(line[3]) < 2e-5
