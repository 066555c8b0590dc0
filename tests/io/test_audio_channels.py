"""The choice of a channel, in files and in arrays."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastsimi.errors import Unscorable
from fastsimi.io.audio.channels import take_channel
from fastsimi.io.audio.clips import Clip, open_audio
from tests.encoded import FS, decode, encode, speech

X = speech()


def stereo(left, right):
    return np.c_[left, right].astype(np.int16)


@pytest.mark.parametrize("block", [1 << 20, 20000, 1000])
@pytest.mark.parametrize("kind", ["wav", "flac", "wavpack"])
@pytest.mark.parametrize(
    ("samples", "taken"),
    [
        (stereo(X * 10 ** (-19.5 / 20), X), 0),
        (stereo(X * 10 ** (-20.5 / 20), X), 1),
        (stereo(0 * X, X), 1),
        (stereo(0 * X + 9000, X), 1),
        (stereo(0 * X, 0 * X), 0),
        (stereo(X * (np.arange(len(X)) > 2 * FS), X), 0),  # Silent only in the first blocks.
    ],
)
def test_auto_leaves_the_first_channel_only_if_it_is_20_db_down(
    monkeypatch, samples, taken, kind, block
):
    monkeypatch.setattr("fastsimi.io.audio.decoder._BLOCK", block)
    with open_audio(Clip(encode(kind, samples)), channel="auto") as decoder:
        assert_array_equal(np.concatenate(list(decoder.blocks())), samples[:, taken])
        assert decoder.channel == taken
    found, channel = take_channel(samples, "auto")
    assert_array_equal(found, samples[:, taken])
    assert channel == taken


def test_auto_takes_the_loudest_and_never_prefers_a_broken_channel():
    assert take_channel(np.c_[0 * X, X / 2, X, X * np.nan], "auto")[1] == 2
    assert take_channel(np.c_[X * np.nan, X], "auto")[1] == 0


def test_all_gives_two_dimensions_even_for_mono_and_for_nothing():
    assert_array_equal(decode(encode("wav", X), channel="all"), X[:, None])
    assert decode(encode("wav", stereo(X, X)[:0]), channel="all").shape == (0, 2)


@pytest.mark.parametrize("kind", ["wav", "mp3"])
def test_channels_that_cancel_have_no_mean(kind):
    with pytest.raises(Unscorable, match="channels_cancel"):
        decode(encode(kind, stereo(X, -X)), channel="mean")


def test_the_mean_of_an_array():
    with pytest.raises(Unscorable, match="channels_cancel"):
        take_channel(np.c_[X, -0.9 * X], "mean")
    assert_allclose(take_channel(stereo(X, 0 * X), "mean")[0], X / 65536)
    assert not take_channel(np.zeros((9, 2)), "mean")[0].any()
    one_of_many = np.c_[X / 1.0, np.zeros((len(X), 63))]
    assert_allclose(take_channel(one_of_many, "mean")[0], X / 64)
    with pytest.raises(Unscorable, match="no_such_channel"):
        take_channel(stereo(X, X), 2)


def test_a_file_for_each_channel(tmp_path):
    def files(*contents):
        for number, content in enumerate(contents):
            (tmp_path / str(number)).write_bytes(content)
        return tuple(tmp_path / str(number) for number in range(len(contents)))

    left, right = speech(6.0) // 100, speech(6.0, FS, 1.0)
    paths = files(encode("wav", left), encode("wavpack", right))
    assert_array_equal(decode(paths, channel="all"), np.c_[left, right])
    assert_array_equal(decode(paths, 1, 2, "auto"), right[FS : 2 * FS])
    paths = files(encode("wav", left), encode("24-bit wav", right))
    assert_array_equal(decode(paths, channel="all"), np.c_[left, right] / 32768)
    for other, reason in [
        (encode("wav", right[1:]), "different lengths"),
        (2 * encode("wav", right), "different lengths"),
        (encode("wav", right, 8000), "different rates"),
        (b"", "1: the file is empty"),
    ]:
        with pytest.raises(Unscorable, match=reason):
            decode(files(encode("wav", left), other))
