"""The library's messages name Python's arguments, and the command line's name flags."""

import re
from pathlib import Path

import pytest
from click.testing import CliRunner

import fastsimi
from fastsimi.cli import main
from fastsimi.corpus import find_pairs
from tests.corpora import write_folders

SOURCE = Path(fastsimi.__file__).parent


def test_only_the_command_line_names_flags():
    library = [path for path in SOURCE.rglob("*.py") if path.parent.name != "cli"]
    lines = [line for path in library for line in path.read_text("utf-8").splitlines()]
    assert [line for line in lines if re.search(r"^[^#]*[ '\"(]--[a-z]", line)] == []


def test_one_mistake_is_told_in_the_words_of_each_interface(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_folders(tmp_path)
    Path("a.scp").write_text("a cat clean/a.wav |\n")
    with pytest.raises(fastsimi.InputError, match="run with `allow_commands=True`"):
        find_pairs("a.scp", "noisy")
    for words, said in [
        (["score", "a.scp", "noisy"], "run with --allow-commands"),
        (["score", "clean", "noisy", "--resume"], "--resume needs an output file"),
        (["score", "clean", "noisy", "--pattern", "("], "--pattern ( is no regular"),
        (["mix", "clean", "-o", "out", "--noise", "white"], "with --snr"),
    ]:
        assert said in CliRunner().invoke(main, words).stderr
