import csv
import os
import re
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.signal import resample_poly

from fastsimi.cli import main
from fastsimi.corpus.run import runner as run
from tests.corpora import FASTSIMI, expected, pair, write, write_folders, write_manifest


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_folders(tmp_path)
    return tmp_path


def fastsimi(line):
    return CliRunner().invoke(main, line.split(), catch_exceptions=False)


def test_rows_go_to_standard_output_and_the_summary_apart():
    done = fastsimi("score clean noisy -m stoi")
    rows = list(csv.DictReader(done.stdout.splitlines()))
    assert [(row["key"], float(row["stoi"])) for row in rows] == expected()
    assert done.exit_code == 0
    assert "Rows: 3, of which 0 failed" in done.stderr


def test_failed_rows_exit_with_1(here):
    (here / "noisy/b.wav").write_text("no audio")
    done = fastsimi("score clean noisy -o out.csv")
    assert done.exit_code == 1
    assert re.search(r"First unreadable: b: .*noisy/b\.wav: Format not recognised", done.stdout)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("clean gone", "gone: no such file"),
        ("clean/a.wav clean/b.wav noisy/a.wav noisy/b.wav", "put a wildcard in quotes"),
        ("clean", "give CLEAN and DEGRADED"),
        ("clean", "use `fastsimi blind`"),
        ("clean noisy --scp-dir scp", "needs an output file"),
        ("clean noisy --audio-root gone", "--audio-root gone is not a folder"),
        ("clean noisy -m pesq", "no metric 'pesq'"),
        ("clean noisy -o out.xlsx", "end the name in"),
        ("clean noisy -o gone/out.csv", "no folder gone"),
        ("clean noisy --shard 0/4", "I from 1"),
        ("clean noisy --channel left", "'mean'"),
        ("clean noisy --by talker", "no column 'talker'"),
        ("clean noisy --resume", "needs an output"),
        ("clean noisy --memory nan", "memory budget"),
    ],
)
def test_a_mistake_is_one_line_and_exits_with_2(line, message):
    done = fastsimi(f"score {line}")
    assert (done.exit_code, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr


def test_an_output_replaces_neither_its_list_nor_a_pipe_nor_a_link(here):
    write_manifest(here / "m.csv", 3)
    listed = (here / "m.csv").read_text()
    os.mkfifo("pipe.csv")
    (here / "link.csv").symlink_to("real.csv")
    assert "is an input" in fastsimi("score m.csv -o ./m.csv --overwrite").stderr
    assert "not a plain file" in fastsimi("score m.csv -o pipe.csv --overwrite").stderr
    fastsimi("score m.csv -o link.csv --overwrite")
    assert ((here / "m.csv").read_text(), (here / "pipe.csv").is_fifo()) == (listed, True)
    assert (here / "real.csv").read_text() == fastsimi("score m.csv -o /dev/stdout").stdout


def test_a_summary_alone_by_two_columns(here):
    write_manifest(here / "m.csv", 3)
    shown = fastsimi(f"score m.csv -m stoi --by group,status -o {os.devnull}").stdout
    assert re.search(rf"^2 ok +stoi +{expected()[2][1]:.4f}", shown, re.MULTILINE)
    assert "key," not in shown


def test_files_at_different_rates_and_without_alignment(here):
    write(
        here / "late.flac", resample_poly(np.r_[np.zeros(480), pair("a")[1] / 2**15], 3, 1), 48000
    )
    aligned, as_given = (
        next(csv.DictReader(fastsimi(f"score clean/a.wav late.flac {flag}").stdout.splitlines()))
        for flag in ("", "--no-align")
    )
    assert float(aligned["delay_ms"]) == pytest.approx(30, abs=0.2)
    assert float(aligned["stoi"]) == pytest.approx(expected()[0][1], abs=0.01)
    assert float(as_given["stoi"]) < float(aligned["stoi"]) - 0.02


def test_shards_merge_with_a_grouped_summary(here):
    write_manifest(here / "m.csv", 6)
    for number in (1, 2):
        fastsimi(f"score m.csv --by group --shard {number}/2 -o {number}.csv --resume")
    merged = fastsimi("merge 1.csv 2.csv -o all.csv --by group")
    whole = fastsimi("score m.csv --by group")
    assert (here / "all.csv").read_text() == whole.stdout
    assert whole.stderr.startswith(merged.stdout)
    assert re.search(rf"^2 +stoi +{expected()[2][1]:.4f}", merged.stdout, re.MULTILINE)


def test_kaldi_files_have_a_sorted_line_for_every_row(here):
    rows = ["z,clean/a.wav,noisy/a.wav", "a b,clean/b.wav,noisy/b.wav", "007,clean/c.wav,gone"]
    (here / "m.csv").write_text("\n".join(["key,clean,degraded", *rows]))
    fastsimi("score m.csv -m stoi,estoi -o out.csv --scp-dir scp")
    fastsimi("merge out.csv -o all.jsonl --scp-dir merged")
    (_, a), (_, b), _ = expected()
    for folder in ("scp", "merged"):
        assert (here / folder / "stoi.scp").read_text() == f"007 nan\na%20b {b}\nz {a}\n"
        assert (here / folder / "estoi.scp").exists()
    assert "--overwrite" in fastsimi("score m.csv -o new.csv --scp-dir scp").stderr
    assert not (here / "new.csv").exists()


def test_every_command_takes_the_channel_that_has_speech(here):
    write(here / "two/a.wav", np.c_[0 * pair("a")[0], pair("a")[0]])
    assert fastsimi("mix two -o mixed --snr 0 --noise white").exit_code == 0
    assert (here / "mixed/clean/a.wav").read_bytes() == (here / "clean/a.wav").read_bytes()
    assert "Skipped a#ch0" in fastsimi("mix two -o each --snr 0 --channel all").stderr
    assert fastsimi("bench two noisy -m simi").exit_code == 0
    assert fastsimi("blind two --window 1").exit_code == 0
    assert "not 'all'" in fastsimi("train two -o m.npz --channel all").stderr


def test_omp_num_threads_limits_the_workers(monkeypatch):
    counts, pool = [], run.Pool
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    for name in ("Pool", "ProcessPool"):
        monkeypatch.setattr(run, name, lambda job, count: counts.append(count) or pool(job, count))
    fastsimi("score clean noisy")
    fastsimi("score clean noisy -j 3")
    assert counts == [1, 3]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(
    ("options", "shown"),
    [(["-o", "out.csv"], rb"/3 \["), ([], rb"\na +0\.\d{4} +ok +1\.50 +0\.0 +0 +0\r")],
)
def test_a_terminal_gets_a_progress_bar_or_a_table(options, shown):
    import termios

    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    command = [*FASTSIMI, "score", "clean", "noisy", "-m", "stoi", *options]
    subprocess.run(command, stdout=terminal, stderr=terminal, check=True)
    assert re.search(shown, os.read(screen, 4096))
    os.close(screen)
    os.close(terminal)


@pytest.mark.skipif(sys.platform != "linux", reason="only there are workers forked")
def test_workers_are_forked_before_the_command_has_any_thread():
    program = (
        "import os, fastsimi.cli;"
        "os.register_at_fork(before=lambda: print('threads', len(os.listdir('/proc/self/task'))));"
        "fastsimi.cli.main('score clean noisy -j 2 -o out.csv'.split())"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert set(re.findall(r"threads (\d+)", done.stdout)) == {"1"}


def test_bench_without_pystoi_compares_the_other_metrics(monkeypatch):
    monkeypatch.setitem(sys.modules, "pystoi", None)
    done = fastsimi("bench clean noisy")
    assert [line.split()[0] for line in done.stdout.splitlines()] == ["metric", "simi"]
    assert "stoi, estoi" in done.stderr
    assert "fastsimi[bench]" in fastsimi("bench clean noisy -m stoi").stderr


def test_bench_agrees_with_the_references(here):
    write(here / "noisy/b.wav", pair("b")[1] * 0)
    lines = [line.split() for line in fastsimi("bench clean noisy").stdout.splitlines()[1:]]
    assert [(line[0], line[2]) for line in lines] == [("simi", "2"), ("stoi", "2"), ("estoi", "2")]
    assert all(0 < float(line[3]) < 1e-5 for line in lines)


def test_the_demo_rises_with_the_snr():
    shown = fastsimi("demo").stdout
    stois = [float(line.split()[3]) for line in shown.splitlines() if " dB " in line]
    assert len(stois) == 6
    assert stois == sorted(stois)
    blind = [float(line.split()[-1]) for line in shown.splitlines() if " dB " in line]
    assert "blind_stoi" in shown
    assert blind == sorted(blind) == pytest.approx(stois, abs=0.1)
    assert "synthetic" in shown
