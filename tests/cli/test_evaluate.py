import csv
import sys

import click
import numpy as np
import pytest
from click.testing import CliRunner

from fastsimi.cli import main
from fastsimi.cli.options import NumberList
from fastsimi.evaluation import WordsMapping


def run(command):
    return CliRunner().invoke(main, command, catch_exceptions=False)


@pytest.fixture(autouse=True)
def _tables(tmp_path, monkeypatch):
    """Listeners with a threshold of -7 dB, a metric that follows the SNR, and one that strays."""
    monkeypatch.chdir(tmp_path)
    snrs = range(-14, 2)
    scores = [f"s{snr},{snr},{0.1 + snr / 200},{snr + 4 * np.sin(snr)},ok" for snr in snrs]
    heard = [f"s{snr};{100 / (1 + np.exp(-7 - snr)):.4f} %".replace(".", ",") for snr in snrs]
    (tmp_path / "scores.csv").write_text("\n".join(["key,snr_db,simi,$x_,status", *scores]))
    (tmp_path / "heard.csv").write_text("\n".join(["Test 2", "", "Key;Score", *heard, "lost;1"]))


def test_from_two_tables_to_a_ranking_a_mapping_and_a_threshold(tmp_path):
    result = run("evaluate scores.csv heard.csv -o ranking.csv --save-mapping mapping.json")
    assert "Rows of listeners without a partner: 1 ('lost')" in result.output
    assert "1     simi    cross-validated  1.000 [1.000, 1.000]" in result.output
    best, worst = csv.DictReader((tmp_path / "ranking.csv").read_text().splitlines())
    assert (best["metric"], worst["rank"], worst["conditions"]) == ("simi", "2", "16")
    assert float(worst["cv_rmse_low"]) < float(worst["cv_rmse"]) < float(worst["cv_rmse_high"])
    assert WordsMapping.load("mapping.json").curves["simi"] == pytest.approx((-200, 13), rel=1e-4)
    assert "simi     -7.00  ok" in run("srt scores.csv --mapping mapping.json").output


def test_the_plot_is_written(tmp_path):
    pytest.importorskip("matplotlib")
    assert run("evaluate scores.csv heard.csv --plot fit.png").exit_code == 0
    assert (tmp_path / "fit.png").read_bytes().startswith(b"\x89PNG")


def test_without_matplotlib_nothing_is_written(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    result = run("evaluate scores.csv heard.csv -o ranking.csv --plot fit.png")
    assert (result.exit_code, "fastsimi[plot]" in result.output) == (2, True)
    assert not (tmp_path / "ranking.csv").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-o heard.csv", "--overwrite"),
        ("-o nowhere/ranking.csv", "no folder"),
        ("-o a.csv --save-mapping a.csv", "two outputs"),
        ("-m stoi", "no column 'stoi'"),
        ("--by status", "too few conditions"),
        ("--group-size 20", "too few files"),
    ],
)
def test_a_mistake_is_one_line(options, message):
    result = run(f"evaluate scores.csv heard.csv {options}")
    assert result.exit_code == 2
    assert message in result.output
    assert result.output.count("\n") == 1


def test_lists_of_numbers():
    assert NumberList()("-10:6:8,0:0.3:0.1,6") == (-10, -2, 6, 0, 0.1, 0.2, 0.3)
    assert NumberList()("5:-5:-4") == (5, 1, -3)
    for text in ("", "a", "1:2", "1:2:0", "2:1:1", "0:1e9:1", "nan", "1,,2", "-1e308:1e308:1"):
        with pytest.raises(click.BadParameter):
            NumberList()(text)
