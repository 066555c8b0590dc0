"""Segments of compressed files, and the sources that audio comes from."""

import io
import multiprocessing
import os
import random
import shutil
import zipfile
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fastsimi.corpus import find_recordings
from fastsimi.corpus.workflows.windows import in_windows
from fastsimi.errors import Unscorable
from fastsimi.io.audio import copies, mpeg, tracks
from fastsimi.io.audio.clips import Clip, open_audio
from tests.encoded import FS, KINDS, SOUNDFILE_KINDS, decode, encode, example, rate_of, speech


@pytest.fixture
def opened(monkeypatch):
    """An entry for each time that an MP3 is opened, starting with no decoded copies."""
    calls, original = [], mpeg.Mpeg.__init__
    monkeypatch.setattr(tracks, "copies", copies._Copies())
    monkeypatch.setattr(mpeg.Mpeg, "__init__", lambda *both: (calls.append(1), original(*both))[1])
    return calls


class Remote(io.RawIOBase):
    """A file object that counts its reads, gives less than is asked, and may fail."""

    def __init__(self, data, fails_after=None):
        self._file, self._fails_after, self.reads = io.BytesIO(data), fails_after, 0
        self.seek, self.tell = self._file.seek, self._file.tell

    def read(self, size):
        self.reads += 1
        if self._fails_after is not None and self.reads > self._fails_after:
            raise RuntimeError("the server went away")
        return self._file.read(min(size, 300_000))


@pytest.mark.parametrize("kind", [*KINDS, *SOUNDFILE_KINDS])
def test_a_segment_holds_the_samples_of_the_whole(kind):
    rng, fs = random.Random(0), rate_of(kind)
    data = encode(kind, np.c_[speech(5.0, fs), speech(5.0, fs, 1.0)])
    whole = decode(data, channel="all")
    for _ in range(10):
        first, last = sorted(rng.sample(range(len(whole)), 2))
        assert_array_equal(decode(data, first / fs, last / fs, "all"), whole[first:last])
    assert_array_equal(decode(data, 4.5, channel=1), whole[int(4.5 * fs) :, 1])
    for start, end in [(6, None), (4, 6)]:
        with pytest.raises(Unscorable, match=f"bad_segment.*ends at {len(whole) / fs:g} s"):
            decode(data, start, end)


def test_two_files_in_any_order_of_segments_are_decoded_once_each(tmp_path, opened):
    for name, start in (("clean", 0.0), ("noisy", 1.0)):
        (tmp_path / name).write_bytes(example("mp3", 3.0, start))
    wholes = {path: decode(path) for path in tmp_path.iterdir()}
    opened.clear()

    def check(start):
        for path, whole in wholes.items():
            assert_array_equal(decode(path, start / FS, start / FS + 1), whole[start : start + FS])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(check, random.Random(0).sample(range(2 * FS), 40)))
    assert len(opened) == 2


def test_more_copies_are_kept_when_segments_move_among_many_files(opened):
    files = [example("mp3", 0.5, start / 10) for start in range(12)]
    for _ in range(10):
        for data in files:
            decode(data, 0.1, 0.2)
    assert len(opened) <= 2 * len(files)


def test_a_damaged_file_is_examined_once_and_fails_every_segment(opened):
    data = example("mp3")[:-3000]
    for start in (0, 1, 2):
        with pytest.raises(Unscorable, match="cut short"):
            decode(data, start, start + 0.1)
    assert len(opened) == 1


def test_a_changed_file_is_decoded_again(tmp_path):
    for start in (0.0, 1.0, 2.0):
        (tmp_path / "a").write_bytes(example("mp3", 3.0, start))
        os.utime(tmp_path / "a", (0, 0))
        assert_array_equal(decode(tmp_path / "a", 1), decode(example("mp3", 3.0, start))[FS:])


def test_segments_are_the_same_without_space_for_a_copy(monkeypatch, opened):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    data = example("mp3", 6.0)
    assert_array_equal(decode(data, 3.5, 5), decode(data)[56000:80000])
    assert_array_equal(decode(data, 5), decode(data)[80000:])


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_process_forked_while_a_copy_is_made_does_not_wait():
    data = example("mp3")
    decode(data, 1, 2)
    with copies.copies._lock, multiprocessing.get_context("fork").Pool(1) as pool:
        found = pool.apply_async(decode, (data, 2)).get(30)
    assert_array_equal(found, decode(data)[2 * FS :])


def test_windows_cover_all_of_a_joined_file(tmp_path):
    (tmp_path / "a.mp3").write_bytes(example("variable mp3", 1.0) + example("variable mp3"))
    windows = in_windows(find_recordings(tmp_path), 2.0)
    assert [tuple(item.kept[1:3]) for item in windows] == [(0, 2), (2, 4)]


@pytest.mark.parametrize("kind", ["wav", "flac", "24-bit wav", "mp3", "m4a", "vorbis"])
def test_a_file_object_is_read_in_few_pieces_and_left_open(kind):
    data = example(kind, 20.0)
    file = Remote(data)
    assert_array_equal(decode(file), decode(data))
    assert file.reads <= 5
    assert not file.closed
    with zipfile.ZipFile(io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a", data)
        assert_array_equal(decode(archive.open("a"), 11, 12), decode(data)[11 * FS : 12 * FS])


@pytest.mark.parametrize("kind", ["wav", "flac", "24-bit wav", "wavpack"])
def test_a_file_object_that_fails_gives_its_reason(kind, capfd):
    data = example(kind, 50.0)
    for reads in range(3):
        with pytest.raises(Unscorable, match=r"unreadable.*the server went away"):
            decode(Remote(data, reads))
    assert capfd.readouterr() == ("", "")


def test_file_objects_share_a_copy_by_content_or_by_version(opened):
    for start in (0.0, 1.0, 0.0, 1.0):
        decode(Remote(example("mp3", 3.0, start)), 1, 2)
    assert len(opened) == 2
    for _ in range(2):
        with open_audio(Clip(Remote(example("mp3")), 1, 2, version="a")) as decoder:
            assert_array_equal(decoder.read(), decode(example("mp3"), 1, 2))
    assert len(opened) == 4
