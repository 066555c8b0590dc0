import io
import os
import random
import struct
from collections import namedtuple

import numpy as np
import pytest
import soundfile

from fastsimi.errors import Unscorable
from fastsimi.io.audio.clips import Clip, open_audio

STEREO = np.random.default_rng(0).integers(-9000, 9000, (16000, 2), np.int16)
MONO = STEREO[:, 0].copy()
Decoded = namedtuple("Decoded", "samples fs channels")


def read_audio(source, channel=0):
    with open_audio(source if isinstance(source, Clip) else Clip(source), channel=channel) as audio:
        return Decoded(audio.read(), audio.fs, audio.channels)


def encode(samples=MONO, format="WAV", subtype=None):
    file = io.BytesIO()
    soundfile.write(file, samples, 8000, subtype, format=format)
    return file.getvalue()


@pytest.mark.parametrize(
    ("format", "subtype"),
    [
        *[("WAV", kind) for kind in ("PCM_16", "PCM_24", "PCM_U8", "FLOAT", "DOUBLE", "ULAW")],
        *[(format, None) for format in ("WAVEX", "FLAC", "AIFF", "NIST", "OGG", "MP3")],
    ],
)
def test_samples_are_soundfiles(tmp_path, format, subtype):
    path = tmp_path / "é x"
    path.write_bytes(encode(STEREO / 32768, format, subtype))
    expected = soundfile.read(path)[0]
    for source in (path, path.read_bytes()):
        for channel, wanted in [
            (0, expected[:, 0]),
            (1, expected[:, 1]),
            ("mean", expected.mean(1)),
        ]:
            samples, fs, channels = read_audio(source, channel=channel)
            scale = 32768 if samples.dtype == np.int16 else 1
            np.testing.assert_allclose(
                samples / scale, wanted, atol=1e-5 if format == "MP3" else 1e-6
            )
            assert (fs, channels) == (8000, 2)


@pytest.mark.parametrize("format", ["WAV", "FLAC"])
@pytest.mark.parametrize("length", [1, 2**20 - 1, 2**20, 2**20 + 1])
def test_lengths_around_a_block(format, length):
    samples = np.resize(MONO, length)
    np.testing.assert_array_equal(read_audio(encode(samples, format)).samples, samples)


@pytest.mark.parametrize("subtype", ["FLOAT", "DOUBLE"])
def test_a_float_wav_keeps_its_scale_in_segments_and_is_refused_if_cut(tmp_path, subtype):
    wav = encode(STEREO.astype(np.float64), subtype=subtype)
    (tmp_path / "a.wav").write_bytes(wav)
    segment = read_audio(Clip(tmp_path / "a.wav", 0.5, 1), channel=1).samples
    np.testing.assert_array_equal(segment, STEREO[4000:8000, 1])
    with pytest.raises(Unscorable, match="cut short"):
        read_audio(wav[:-100])


@pytest.mark.parametrize("format", ["WAV", "FLAC"])
def test_segments_of_a_file_in_an_ark(tmp_path, format):
    audio = encode(format=format)
    if format == "FLAC":
        audio = b"AUDIO\x03" + len(audio).to_bytes(3, "little") + audio
    ark = tmp_path / "a.ark"
    ark.write_bytes(b"a " + audio + b"b " + audio)
    for start, end, wanted in [(0, None, MONO), (0.5, 1, MONO[4000:8000]), (1, 2.3, MONO[8000:])]:
        np.testing.assert_array_equal(read_audio(Clip(ark, start, end, offset=2)).samples, wanted)
    for clip in (Clip(ark, 3, 4, offset=2), Clip(ark, 1, 4, offset=2)):
        with pytest.raises(Unscorable, match=r"bad_segment.*ends at 2 s"):
            read_audio(clip)
    with pytest.raises(Unscorable, match="no audio starts at byte 1"):
        read_audio(Clip(ark, offset=1))


@pytest.mark.parametrize("claim", [0, 0x7FFFF000, 0x7FFFFFFF, 0xFFFFFFFF])
def test_a_streamed_wav_gives_what_it_holds(claim):
    wav = encode()
    streamed = wav[:40] + struct.pack("<I", claim) + wav[44:]
    np.testing.assert_array_equal(read_audio(streamed).samples, MONO)


@pytest.mark.parametrize("format", ["WAV", "FLAC"])
def test_a_truncated_file_is_refused_wherever_it_is_cut(format):
    audio = encode(format=format)
    for cut in range(0, len(audio) - 2, 397):
        for start in (0, 1.9):
            with pytest.raises(Unscorable, match="unreadable"):
                read_audio(Clip(audio[:cut], start))


@pytest.mark.parametrize(("format", "subtype"), [("MP3", None), ("OGG", "VORBIS"), ("OGG", "OPUS")])
def test_a_truncated_lossy_file_is_refused_and_a_tagged_one_is_not(tmp_path, format, subtype):
    audio, path = encode(np.tile(MONO, 3), format, subtype), tmp_path / "a"
    if format == "MP3":
        audio = b"ID3\3\0\0\0\0\x40\0" + bytes(0x40 << 7) + audio
    for cut in range(1, len(audio) - 600, 397):
        path.write_bytes(audio[:cut])
        for source in (path, audio[:cut], Clip(path, 5.5)):
            with pytest.raises(Unscorable, match="unreadable"):
                read_audio(source)
    path.write_bytes(audio + b"TAG".ljust(128))
    for source in (path, path.read_bytes()):
        np.testing.assert_array_equal(read_audio(source).samples, read_audio(audio).samples)


def test_an_mp3_that_states_no_length_is_not_held_to_the_decoders_guess():
    # A silent start has small frames, from which the decoder guesses too many.
    audio = encode(np.append(0 * MONO, MONO), "MP3")
    bare = audio[audio.index(audio[:2], audio.index(b"LAME")) :]
    with open_audio(Clip(bare)) as decoder:
        assert decoder.frames == len(decoder.read())
        assert soundfile.info(io.BytesIO(bare)).frames > decoder.frames + 8000 >= 40000


@pytest.mark.parametrize("subtype", ["VORBIS", "OPUS"])
@pytest.mark.parametrize("junk", [b"\n", bytes(512), b"APETAGEX".ljust(64)], ids=len)
def test_a_finished_ogg_is_whole_whatever_follows_it(tmp_path, subtype, junk):
    audio, path = encode(MONO, "OGG", subtype), tmp_path / "a"
    path.write_bytes(audio + junk)
    for source in (path, audio + junk):
        np.testing.assert_array_equal(read_audio(source).samples, read_audio(audio).samples)


def test_words_in_an_mp3s_tag_are_not_taken_for_its_length():
    audio = encode(np.append(0 * MONO, MONO), "MP3")
    bare = audio[audio.index(audio[:2], audio.index(b"LAME")) :]
    tag = b"ID3\3\0\0\0\0\1\0" + b"TIT2\0\0\0\x0c\0\0\0Flight Info".ljust(128, b"\0")
    np.testing.assert_array_equal(read_audio(tag + bare).samples, read_audio(bare).samples)


def test_an_mp3_that_states_no_length_is_read_past_the_decoders_guess(tmp_path):
    # A loud start has large frames, from which the decoder guesses too few.
    audio, path = encode(np.concatenate([MONO, 0 * MONO, 0 * MONO, MONO]), "MP3"), tmp_path / "a"
    bare = audio[audio.index(audio[:2], audio.index(b"LAME")) :]
    assert soundfile.info(io.BytesIO(bare)).frames < 48000
    with pytest.raises(Unscorable, match="cut short inside a frame"):
        read_audio(bare[:-7])
    path.write_bytes(bare)
    for source in (path, bare):
        samples = read_audio(source).samples
        assert 64000 <= len(samples) < 66000
        assert samples[50000:].std() > 0.1
        assert len(read_audio(Clip(source, 7.0)).samples) == len(samples) - 56000
        with pytest.raises(Unscorable, match=r"bad_segment|unreadable"):
            read_audio(Clip(source, 9.0))


def test_refusals_name_the_file_and_the_cause(tmp_path):
    with pytest.raises(Unscorable, match=r"gone\.wav: No such file"):
        read_audio(tmp_path / "gone.wav")
    with pytest.raises(Unscorable, match="no_such_channel"):
        read_audio(encode(STEREO), channel=2)
    with pytest.raises(Unscorable, match="too_many_channels"):
        read_audio(encode(np.zeros((10, 65))))
    assert len(read_audio(encode(), channel=2).samples) == len(MONO)


@pytest.mark.parametrize("format", ["WAV", "FLAC", "OGG"])
def test_a_damaged_header_gives_samples_or_a_reason(format):
    rng, sound, refused = random.Random(0), encode(MONO[:2000], format), 0
    for _ in range(400):
        damaged = bytearray(sound)
        for _ in range(2):
            damaged[rng.randrange(48)] = rng.choice([0, 1, 127, 255])
        try:
            assert read_audio(bytes(damaged)).samples.nbytes < 10 * len(sound)
        except Unscorable:
            refused += 1
    assert refused


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_named_pipe_is_refused_without_waiting(tmp_path):
    os.mkfifo(tmp_path / "a.wav")
    with pytest.raises(Unscorable, match="unreadable"):
        read_audio(tmp_path / "a.wav")


def test_a_streamed_wav_is_not_cut_at_what_it_claims(tmp_path):
    with (tmp_path / "a.wav").open("wb") as file:
        file.write(encode()[:40] + struct.pack("<I", 0x7FFFF000))
        file.truncate(44 + 3 * 10**9)
    with open_audio(Clip(tmp_path / "a.wav")) as decoder:
        assert decoder.frames == 1.5e9


@pytest.mark.parametrize("format", ["AIFF", "AU", "RF64", "W64", "WAVEX"])
def test_other_formats_that_are_cut_short_are_refused(tmp_path, format):
    soundfile.write(tmp_path / "x", np.arange(9001, dtype=np.int16), 8000, format=format)
    whole = (tmp_path / "x").read_bytes()
    assert len(read_audio(whole).samples) == 9001
    with pytest.raises(Unscorable, match="cut short"):
        read_audio(whole[:-200])
