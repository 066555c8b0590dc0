import pytest

from tests.corpora import write_folders


@pytest.fixture
def here(tmp_path, monkeypatch):
    """A working directory that holds clean/ and noisy/, with a.wav, b.wav and c.wav in each."""
    monkeypatch.chdir(tmp_path)
    write_folders(tmp_path)
    return tmp_path
