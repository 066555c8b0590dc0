"""Runs speed suites and prints their table: `python -m benchmarks [SUITE ...] [PYTEST OPTIONS]`."""

import itertools
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

FOLDER = Path(__file__).parent
SUITES = {path.stem.removeprefix("bench_"): path for path in sorted(FOLDER.glob("bench_*.py"))}


def best_seconds(entry):
    return entry["stats"]["min"] / entry["extra_info"]["per"]


def figure(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}".rstrip(".")


def duration(seconds):
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{figure(seconds * scale)} {unit}"


def table(entries):
    """Markdown with a row for each case: fastsimi's best time, and how much longer others took."""
    cases = {}
    for entry in entries:
        cases.setdefault(entry["group"], {})[entry["extra_info"]["who"]] = entry
    lines = ["| Case | Time | Times real time | Speed-up over |", "| --- | ---: | ---: | --- |"]
    for case, contenders in cases.items():
        if ours := contenders.pop("fastsimi", None):
            seconds, info = best_seconds(ours), ours["extra_info"]
            audio = figure(info["audio_seconds"] / seconds) if info["audio_seconds"] else ""
            peers = [f"{who}: {figure(best_seconds(e) / seconds)}" for who, e in contenders.items()]
            title = f"{case} ({info['note']})" if info["note"] else case
            lines.append(f"| {title} | {duration(seconds)} | {audio} | {'; '.join(peers)} |")
    return "\n".join(lines)


def main(arguments):
    names = list(itertools.takewhile(lambda word: not word.startswith("-"), arguments))
    if unknown := set(names) - set(SUITES):
        sys.exit(f"There is no suite {unknown.pop()}. Choose from {', '.join(SUITES)}.")
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, "report.json")
        files = [SUITES[name] for name in names or SUITES]
        options = [
            "-q",
            "--benchmark-quiet",
            f"--benchmark-json={report}",
            *arguments[len(names) :],
        ]
        # Peers get one thread, as fastsimi does unless a case says otherwise.
        status = subprocess.call(
            [sys.executable, "-m", "pytest", *files, *options],
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"},
            stdout=sys.stderr,
        )
        if report.exists() and report.stat().st_size:
            print(table(json.loads(report.read_text())["benchmarks"]))
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
