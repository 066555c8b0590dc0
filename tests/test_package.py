"""What a user gets by installing."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from fastsimi.stimuli import demo_sentences

ROOT = Path(__file__).parents[1]


def test_the_wheel_holds_one_package_and_runs_the_demo_outside_the_checkout(tmp_path):
    # Not "build" itself: `pip install .` leaves a folder of that name, which would be imported.
    pytest.importorskip("build.env", reason="building the wheel needs the test-all extra")
    source, site = tmp_path / "source", tmp_path / "site"
    litter = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build")
    shutil.copytree(ROOT, source, symlinks=True, ignore=litter)
    subprocess.run([sys.executable, "-m", "build", "-o", tmp_path, source], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    assert [path.name for path in site.iterdir() if path.suffix != ".dist-info"] == ["fastsimi"]
    sources = [path for path in (source / "fastsimi").rglob("*") if path.is_file()]
    assert [path for path in sources if not (site / path.relative_to(source)).exists()] == []
    environment = os.environ | {"PYTHONPATH": str(site)}
    command = [sys.executable, "-m", "fastsimi", "demo"]
    assert "stoi" in subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)


def imported_by(code):
    code += "\nimport sys; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", code], text=True).split())


def test_help_loads_no_engine():
    code = "from fastsimi.cli import main; main(['score', '--help'], standalone_mode=False)"
    assert not imported_by(code) & {"numba", "numpy"}


def test_scoring_loads_no_slow_library():
    code = (
        "import numpy, fastsimi; x = numpy.sin(numpy.arange(9000) ** 2); fastsimi.score(x, x, 8000)"
    )
    assert not imported_by(code) & {"scipy.signal", "scipy.stats", "pandas", "matplotlib"}


def test_a_command_on_flac_files_loads_no_slow_library():
    folder = str(demo_sentences()[0].path.parent)
    code = (
        "import contextlib; from fastsimi.cli import main\n"
        f"with contextlib.suppress(SystemExit): main(['score', {folder!r}, {folder!r}])"
    )
    loaded = imported_by(code)
    assert "soundfile" in loaded
    assert not loaded & {"scipy.special", "av", "fsspec", "pyarrow", "distributed"}
