"""The examples in the docs and the docstrings run."""

import doctest
import importlib
import pkgutil
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import fastsimi

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXTRAS = ("matplotlib", "dask", "distributed", "datasets", "pyarrow")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def skip_without_extras(code):
    for package in EXTRAS:
        if re.search(rf"\b{package}\b", code.replace("plots", "matplotlib")):
            pytest.importorskip(package)


def modules_with_examples():
    for found in pkgutil.walk_packages(fastsimi.__path__, "fastsimi."):
        source = Path(found.module_finder.find_spec(found.name).origin).read_text("utf-8")
        if ">>> " in source:
            yield found.name


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_python_blocks_run_in_order(page, tmp_path):
    code = "\n".join(blocks(page, "python"))
    skip_without_extras(code)
    (tmp_path / "page.py").write_text(code, "utf-8")
    run = subprocess.run([sys.executable, "page.py"], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr


def test_a_new_metric_is_one_module(tmp_path):
    shutil.copytree(ROOT / "fastsimi", tmp_path / "fastsimi")
    (tmp_path / "fastsimi/metrics/snr.py").write_text(*blocks(ROOT / "docs/architecture.md", "py"))
    program = (
        "import numpy, fastsimi; from fastsimi.metrics.snr import snr;"
        "x = numpy.random.default_rng(0).standard_normal(16000);"
        "found = fastsimi.score(x, x, 16000, 'snr', options={'snr': {'ceiling_db': 60}});"
        "print(snr(x, 11 * x, 16000), *found['snr'])"
    )
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path)
    assert [*map(float, printed.split())] == pytest.approx([-20, 60], abs=1e-4)


@pytest.mark.parametrize("name", list(modules_with_examples()))
def test_docstring_examples(name, tmp_path, monkeypatch):
    skip_without_extras(name)
    monkeypatch.chdir(tmp_path)
    failed, attempted = doctest.testmod(importlib.import_module(name))
    assert attempted
    assert not failed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_api_reference_is_current():
    written = runpy.run_path(ROOT / "docs/write_api.py")["page"]()
    assert written == (ROOT / "docs/api.md").read_text("utf-8"), "run: python docs/write_api.py"
