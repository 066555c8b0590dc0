"""The compile cache under the hazards of clusters, on a copy of the kernels plus two tiny ones."""

import ast
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import fastsimi.kernels

SOURCES = Path(fastsimi.kernels.__file__).parent
CALLEE = "from ..runtime.jit import inline\n@inline\ndef divisor():\n    return {}\n"
CALLER = """
from ..dsp.callee import divisor
from ..runtime.jit import kernel
@kernel
def part(x):
    return x / divisor()
"""
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions and limits")


class Cluster:
    def __init__(self, folder):
        self.folder, self.cache = folder, folder / "cache"
        shutil.copytree(SOURCES, folder / "toy", ignore=shutil.ignore_patterns("__pycache__"))
        (folder / "toy/metrics/caller.py").write_text(CALLER)
        self.set_divisor(2)

    def set_divisor(self, value):
        (self.folder / "toy/dsp/callee.py").write_text(CALLEE.format(value))

    def start(self, argument="3.5", prelude="", **variables):
        code = f"{prelude}\nfrom toy.metrics.caller import part\n"
        code += f"print(part({argument}), len(part.stats.cache_hits))"
        inherited = {k: v for k, v in os.environ.items() if "CACHE" not in k and "NUMBA" not in k}
        environment = inherited | (variables or {"FASTSIMI_CACHE_DIR": str(self.cache)})
        command = [sys.executable, "-B", "-c", code]
        return subprocess.Popen(command, cwd=self.folder, env=environment, stdout=subprocess.PIPE)

    def run(self, *arguments, **variables):
        return finish(self.start(*arguments, **variables))


def finish(process):
    """The kernel's value, and whether it came from the cache."""
    value, hits = process.communicate(timeout=120)[0].split()
    return float(value), hits == b"1"


@pytest.fixture
def cluster(tmp_path):
    return Cluster(tmp_path)


def test_an_edited_callee_is_compiled_again(cluster):
    assert cluster.run() == (1.75, False)
    assert cluster.run() == (1.75, True)
    cluster.set_divisor(7)
    assert cluster.run() == (0.5, False)


def test_concurrent_first_runs_with_other_types_and_cpus_keep_apart(cluster):
    generic = {"FASTSIMI_CACHE_DIR": str(cluster.cache), "NUMBA_CPU_NAME": "generic"}
    jobs = [("3.5", {}), ("3.5", {}), ("3", {}), ("3.5", generic)]
    for cached in (False, True):
        processes = [cluster.start(argument, **variables) for argument, variables in jobs]
        values, hits = zip(*map(finish, processes), strict=True)
        assert values == (1.75, 1.75, 1.5, 1.75)
        assert hits[2:] == (cached, cached)
    assert len(list(cluster.cache.iterdir())) == 3


def test_a_damaged_file_is_replaced(cluster):
    cluster.run()
    (file,) = cluster.cache.iterdir()
    file.write_bytes(file.read_bytes()[:-100])
    assert cluster.run() == (1.75, False)
    assert cluster.run() == (1.75, True)


@pytest.mark.parametrize("variable", ["FASTSIMI_CACHE_DIR", "HOME"])
def test_nowhere_to_write_runs_uncached(cluster, variable):
    under_a_file = str(cluster.folder / "toy/metrics/caller.py/cache")
    assert cluster.run(**{variable: under_a_file}) == (1.75, False)


@posix
def test_a_full_disk_runs_uncached_and_leaves_nothing(cluster):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    assert cluster.run(prelude=limit) == (1.75, False)
    assert list(cluster.cache.iterdir()) == []


@posix
def test_a_default_folder_that_others_can_write_is_not_read(cluster):
    base = {"XDG_CACHE_HOME": str(cluster.cache)}
    cluster.run(**base)
    assert cluster.run(**base) == (1.75, True)
    (cluster.cache / "fastsimi").chmod(0o777)
    assert cluster.run(**base) == (1.75, False)


@pytest.mark.parametrize("source", sorted(SOURCES.rglob("*.py")), ids=lambda path: path.name)
def test_kernels_import_project_code_only_in_the_form_that_the_cache_follows(source):
    for node in ast.walk(ast.parse(source.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level:
            imported = source.parents[node.level - 1] / f"{node.module.replace('.', '/')}.py"
            assert node.col_offset == 0
            assert imported.is_file()
            assert imported.is_relative_to(SOURCES)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            assert "fastsimi" not in ast.unparse(node)
