"""Every format is read whole, or refused with a reason."""

import io
import random
import subprocess
import sys

import av
import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose, assert_array_equal

from fastsimi.errors import Unscorable
from fastsimi.io.audio.clips import AUDIO_NAME, Clip, looks_like_audio, open_audio
from tests.encoded import (
    FS,
    KINDS,
    SOUNDFILE_KINDS,
    decode,
    encode,
    example,
    patched,
    rate_of,
    shorten,
    speech,
)

ALL = [*KINDS, *SOUNDFILE_KINDS]
LOSSLESS = ["alac", "alac caf", "mka", "wavpack", "tta", "wav", "flac", "aiff", "sphere"]
STATE_THEIR_DELAY = ["variable mp3", "m4a", "opus", "webm", "live webm", "vorbis"]
# Nothing marks where two of these are joined, so the decoder runs on and its state differs.
UNMARKED = ["bare mp3", "mp2", "aac", "ac3", "ts"]


@pytest.fixture(autouse=True)
def _nothing_is_printed(capfd):
    yield
    assert capfd.readouterr() == ("", "")


def outcome(data):
    try:
        return decode(data)
    except Unscorable as error:
        return error


@pytest.mark.parametrize("kind", LOSSLESS)
def test_lossless_formats_give_the_samples_back(kind):
    stereo = np.c_[speech(), speech()[::-1]]
    assert_array_equal(decode(encode(kind, stereo), channel="all"), stereo)


@pytest.mark.parametrize("kind", STATE_THEIR_DELAY)
@pytest.mark.parametrize("seconds", [0.5, 1.237, 3.0])
def test_a_stated_delay_and_padding_are_removed(kind, seconds):
    original, found = speech(seconds, rate_of(kind)), decode(example(kind, seconds))
    assert len(found) == len(original)
    likeness = [found @ np.roll(original, lag) for lag in range(-2, 3)]
    assert np.argmax(likeness) == 2
    assert np.corrcoef(found, original)[0, 1] > 0.9


@pytest.mark.parametrize("kind", [k for k in KINDS if k not in LOSSLESS + STATE_THEIR_DELAY])
def test_other_formats_give_what_ffmpeg_does(kind):
    with av.open(io.BytesIO(example(kind))) as container:
        expected = np.concatenate([frame.to_ndarray()[0] for frame in container.decode(audio=0)])
    scale = 32768 if expected.dtype == np.int16 else 1
    assert_allclose(decode(example(kind)), expected / scale, atol=1e-4)


@pytest.mark.parametrize("kind", ["vorbis", "variable mp3"])
def test_short_files_decode_as_in_libsndfile(kind):
    for length in range(100, 2 * FS, 1013):
        data = encode(kind, speech(2.0)[-length:])
        assert_allclose(decode(data), soundfile.read(io.BytesIO(data))[0], atol=1e-5)


def test_opus_in_webm_loses_the_delay_that_its_own_header_states():
    data = example("webm")
    at = data.index(b"\x56\xaa\x83") + 3  # The container's copy, in nanoseconds.
    assert_array_equal(decode(data[:at] + (2166667).to_bytes(3) + data[at + 3 :]), decode(data))


@pytest.mark.parametrize("sphere", [False, True])
def test_shorten(sphere):
    data = shorten(speech(), sphere=sphere)
    assert_array_equal(decode(data), speech())
    assert_array_equal(decode(data, 1, 2), speech()[FS : 2 * FS])
    assert_array_equal(decode(data + data), np.tile(speech(), 2))
    for cut in range(1, len(data) - 8, 997):
        assert isinstance(outcome(data[:cut]), Unscorable), cut


@pytest.mark.parametrize(
    ("header", "frame", "fs"), [(b"#!AMR\n", 32, 8000), (b"#!AMR-WB\n", 33, 16000)]
)
def test_amr_has_20_ms_in_each_frame_even_in_pauses(header, frame, fs):
    rng, first = random.Random(0), b"\x3c" if fs == 8000 else b"\x14"
    sound = b"".join(first + rng.randbytes(frame - 1) for _ in range(20))
    data = header + sound + b"\x7c" * 10 + sound
    assert len(decode(data)) == fs
    assert len(decode(data + data)) == 2 * fs
    assert "cut short" in outcome(data[:-5]).reason


@pytest.mark.parametrize("kind", ["m4a", "mka", "avi", "wma", "ts"])
def test_the_sound_of_a_video_is_read_and_a_silent_film_is_refused(kind):
    assert_array_equal(decode(encode(kind, speech(), video=True)), decode(example(kind)))
    assert "no audio track" in outcome(encode(kind, speech()[:0], video=True)).reason


@pytest.mark.parametrize("kind", ALL)
def test_joined_files_are_read_to_the_end(kind):
    parts = [example(kind, 1.0), example(kind, 1.0, 1.0), example(kind, 0.3), example(kind)]
    expected, joined = np.concatenate([decode(part) for part in parts]), b"".join(parts)
    found = outcome(joined)
    if kind == "ts" and isinstance(found, Unscorable):  # Its packets are numbered.
        return
    with open_audio(Clip(joined)) as decoder:
        slack = 0 if kind in ("wav", "flac", "mp3", "aac", "opus") else 0.3 * decoder.fs
        assert abs(decoder.count_frames() - len(expected)) <= slack
    assert len(found) == len(expected)
    if kind not in UNMARKED:
        assert_array_equal(found, expected)
    fs = rate_of(kind)
    for start, end in [(0, 1), (0.5, 1.5), (3, 4), (4, None)]:
        assert_array_equal(decode(joined, start, end), found[int(start * fs) :][: end and fs])


@pytest.mark.parametrize("kind", ALL)
def test_a_change_of_rate_or_channels_is_refused(kind):
    other_rate = 32000 if kind == "ac3" else 24000
    others = [encode(kind, np.c_[speech(1.0), speech(1.0)])]
    if KINDS.get(kind, "  ")[1] != "libopus":  # Opus always decodes at 48 kHz.
        others.append(encode(kind, speech(1.0), other_rate))
    for other in others:
        assert outcome(example(kind) + other).status == "unreadable"


@pytest.mark.parametrize("kind", ALL)
def test_another_format_at_the_end_is_never_dropped(kind):
    for other in ("wav", "flac", "variable mp3"):
        found = outcome(example(kind) + example(other, 0.5))
        if not isinstance(found, Unscorable):
            assert len(found) == len(decode(example(kind))) + FS // 2


@pytest.mark.parametrize("kind", ALL)
def test_tags_and_padding_change_nothing(kind):
    data, tag = example(kind), b"ID3\3\0\0\0\0\1\0" + bytes(128)
    for changed in (
        bytes(601) + data,
        tag + bytes(20000) + data,
        data + b"TAG".ljust(128),
        data + bytes(600),
    ):
        assert_array_equal(decode(changed), decode(data))


def test_junk_before_an_mp3_is_skipped():
    junk = random.Random(0).randbytes(3000)
    assert_array_equal(decode(junk + example("mp3")), decode(example("mp3")))


@pytest.mark.parametrize("kind", ALL)
def test_cuts_and_holes_are_refused(kind):
    rng, data = random.Random(0), example(kind)
    whole, missed = decode(data), 0
    slack = 0.2 * FS * (kind == "wma")  # It states its length only roughly.
    for _ in range(30):
        at, size = rng.randrange(len(data) * 9 // 10), rng.choice([701, 4099])
        before, hole, after = data[:at], data[at : at + size], data[at + size :]
        for damaged in (before, before + after, before + bytes(len(hole)) + after):
            found = outcome(damaged)
            missed += not isinstance(found, Unscorable) and abs(len(found) - len(whole)) > slack
    # These state no length, so a cut that falls between two frames looks like their end.
    assert missed <= (2 if kind in [*UNMARKED, "live webm"] else 0)


def test_an_ogg_without_one_of_its_pages_is_refused():
    for kind in ("vorbis", "opus"):
        pages = example(kind, 6.0).split(b"OggS")
        for lost in range(1, len(pages) - (kind == "opus")):
            assert outcome(b"OggS".join(pages[:lost] + pages[lost + 1 :])).status == "unreadable"


@pytest.mark.parametrize("factor", [0.5, 0.9, 1.1, 1000])
@pytest.mark.parametrize(
    ("kind", "mark", "at", "layout"),
    [
        ("wav", b"data", 4, "<I"),
        ("24-bit wav", b"data", 4, "<I"),
        ("aiff", b"SSND", 4, ">I"),
        ("aiff", b"COMM", 10, ">I"),
        ("flac", b"fLaC", 22, ">I"),
        ("mp3", b"Info", 8, ">I"),
        ("variable mp3", b"Xing", 8, ">I"),
        ("m4a", b"mdhd", 20, ">I"),
        ("m4a", b"mvhd", 20, ">I"),
        ("webm", b"\x44\x89\x88", 3, ">d"),
        ("wavpack", b"wvpk", 12, "<I"),
        ("tta", b"TTA1", 14, "<I"),
    ],
)
def test_a_header_that_misstates_the_length_loses_no_audio(kind, mark, at, layout, factor):
    data = example(kind)
    found = outcome(patched(data, data.index(mark) + at, layout, lambda x: int(x * factor)))
    if not isinstance(found, Unscorable):
        whole = decode(data)
        assert_array_equal(found[: len(whole)], whole)
        assert len(found) < len(whole) + 1024  # The padding may stay.


def test_a_flac_that_states_no_length_is_read_in_segments():
    data = patched(example("flac"), 22, ">I", lambda _: 0)
    assert_array_equal(decode(data), speech())
    assert_array_equal(decode(data, 2), speech()[2 * FS :])


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "PCM_S8"])
def test_whole_flac_files_of_any_length_are_accepted(subtype):
    rng = np.random.default_rng(0)
    for length in [1, 16, 192, 4096, 4097, 8192, *rng.integers(1, 30000, 20)]:
        samples = rng.uniform(-1, 1, (length, rng.integers(1, 9))) * rng.choice([0, 0.01, 1])
        soundfile.write(file := io.BytesIO(), samples, 11025, subtype, format="FLAC")
        assert len(decode(file.getvalue())) == length
        assert len(decode(2 * file.getvalue())) == 2 * length


@pytest.mark.parametrize("kind", ALL)
def test_random_damage_gives_samples_or_a_reason(kind):
    rng, data = random.Random(0), example(kind, 0.5)
    for _ in range(60):
        damaged = bytearray(data)
        for _ in range(3):
            place = rng.randrange(rng.choice([64, 700, len(data)])) % len(data)
            damaged[place * rng.choice([1, 1, -1])] = rng.choice([0, 1, 127, 255])
        outcome(bytes(damaged))


@pytest.mark.parametrize(
    "text",
    [
        "ffconcat version 1.0\nfile a.mp3\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXT-X-MEDIA-SEQUENCE:0\n#EXTINF:3,\na.mp3\n#EXT-X-ENDLIST\n",
    ],
)
def test_a_playlist_is_not_followed(tmp_path, monkeypatch, text):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.mp3").write_bytes(example("mp3"))
    (tmp_path / "list.m3u8").write_text(text)
    assert "not recognised" in outcome("list.m3u8").reason
    assert not looks_like_audio(text.encode())


def test_audio_is_told_from_other_files_by_its_first_bytes():
    assert [kind for kind in ALL if not looks_like_audio(example(kind)[:4096])] == []
    assert looks_like_audio(bytes(600) + example("mp3")[:3000])
    pictures = [b"\xff\xd8\xff\xe0\0\x10JFIF", b"\x89PNG\r\n", b"\0\0\0\x18ftypheic", b"GIF89a"]
    texts = [b"", b"a\n", "key,path\n".encode("utf-16"), b"PK\3\4", b"RIFF\0\0\0\0WEBP", bytes(99)]
    texts += [b"The free text", b"ID3,ID4\n", b"G" * 999, b"TAG,x\n"]
    assert [head for head in pictures + texts if looks_like_audio(head)] == []
    assert all(AUDIO_NAME.search(f"a.{end}") for end in ("MP4", "mkv", "mka", "mov", "3gp", "awb"))


def test_wav_and_flac_do_not_import_pyav(tmp_path):
    for kind in ("wav", "flac"):
        (tmp_path / kind).write_bytes(example(kind))
    code = (
        "import sys; from fastsimi.io.audio.clips import Clip, open_audio\n"
        "for path in sys.argv[1:]:\n"
        "    with open_audio(Clip(path, 1)) as decoder: decoder.read()\n"
        "assert 'av' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path / "wav", tmp_path / "flac"], check=True)
