import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from fastsimi import InputError
from fastsimi.corpus import PairScorer, find_pairs, merge_parts, score_corpus
from tests.corpora import FASTSIMI, rows_of, write_manifest

pytestmark = pytest.mark.usefixtures("here")


@pytest.fixture
def corpus(here):
    write_manifest(here / "m.csv", 10)
    return find_pairs("m.csv", keep=["group"])


def score_parts(corpus, count, suffix="csv"):
    parts = [f"part{number}.{suffix}" for number in range(1, count + 1)]
    for number, part in enumerate(parts, 1):
        score_corpus(corpus, output=part, shard=(number, count))
    return parts


@pytest.mark.parametrize(("count", "suffix"), [(1, "csv"), (3, "jsonl"), (12, "csv")])
def test_merged_shards_equal_one_run(corpus, count, suffix):
    whole = score_corpus(corpus, output="whole.csv", by="group")
    score_parts(corpus, count, suffix)
    merged = merge_parts(sorted(Path().glob("part*"), reverse=True), "all.csv", by="group")
    assert merged == whole._replace(notes=[])  # What was said of the sources is not recorded.
    assert Path("all.csv").read_bytes() == Path("whole.csv").read_bytes()


def test_an_items_shard_does_not_depend_on_its_line(corpus):
    header, *lines = Path("m.csv").read_text().splitlines()
    Path("turned.csv").write_text("\n".join([header, *lines[::-1]]))
    for number in (1, 2, 3):
        first, second = (
            {row["key"] for row in rows_of(listed, shard=(number, 3))}
            for listed in (corpus, find_pairs("turned.csv"))
        )
        assert first == second
        assert len(first) in (3, 4)


def test_merge_refuses_what_does_not_make_one_run(corpus):
    one, two, three = score_parts(corpus, 3)
    score_corpus(corpus, PairScorer(length="pad"), output="padded.csv", shard=(3, 3))
    score_corpus(corpus, output="quarter.csv", shard=(3, 4))
    Path("m.csv").write_text(Path("m.csv").read_text().replace("noisy/a", "clean/a"))
    score_corpus(find_pairs("m.csv", keep=["group"]), output="other.csv", shard=(3, 3))
    Path("cut.csv.run").write_bytes(Path(three + ".run").read_bytes()[:-150])
    Path("edited.csv.run").write_bytes(Path(three + ".run").read_bytes())
    Path("edited.csv").write_bytes(Path(three).read_bytes()[:-20])
    for third, message in {
        None: "missing or unfinished: 3/3",
        two: "shard 2/3 is there twice",
        "padded.csv": "other settings .length",
        "quarter.csv": "one of 4 shards",
        "other.csv": "other inputs",
        "cut.csv": "unfinished",
        "edited.csv": "has changed",
        "m.csv": "has no m.csv.run",
        "gone.csv": "is missing",
    }.items():
        with pytest.raises(InputError, match=message):
            merge_parts(filter(None, [one, two, third]), "all.csv")
    assert not list(Path().glob("all*"))
    with pytest.raises(InputError, match="one of the parts"):
        merge_parts([one, two, three], one, overwrite=True)
    with pytest.raises(InputError, match="overwrite=True"):
        merge_parts([one, two, three], "m.csv")


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_the_slurm_script_of_the_docs(here):
    page = (Path(__file__).parents[2] / "docs/clusters.md").read_text()
    script = re.search(r"```bash\n(#!/bin/bash\n#SBATCH.*?)```", page, re.DOTALL)[1]
    script = f'fastsimi() {{ {shlex.join(FASTSIMI)} "$@"; }}\n' + script.replace("/20", "/2")
    write_manifest(here / "pairs.csv", 5)
    for task in "12":
        job = {"SLURM_ARRAY_TASK_ID": task, "SLURM_CPUS_PER_TASK": "2"}
        subprocess.run(["bash", "-c", script], env=os.environ | job, check=True)
    assert merge_parts(Path("parts").glob("*.csv"), "all.csv").means["stoi"].scored == 5
