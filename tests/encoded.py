"""Audio files for tests, made in memory."""

import io
import struct
from functools import cache

import av
import numpy as np
import soundfile

from fastsimi.io.audio.clips import Clip, open_audio
from fastsimi.stimuli import demo_sentences

FS = 16000
# By a name: FFmpeg's container, codec and rate, and the container's options.
KINDS = {
    "mp3": ("mp3", "libmp3lame", FS, {}),
    "bare mp3": ("mp3", "libmp3lame", FS, {"write_xing": "0"}),
    "mp2": ("mp2", "mp2", FS, {}),
    "aac": ("adts", "aac", FS, {}),
    "m4a": ("ipod", "aac", FS, {}),
    "fragmented mp4": ("mp4", "aac", FS, {"movflags": "frag_keyframe+empty_moov"}),
    "alac": ("ipod", "alac", FS, {}),
    "alac caf": ("caf", "alac", FS, {}),
    "opus": ("ogg", "libopus", 48000, {}),
    "webm": ("webm", "libopus", 48000, {}),
    "live webm": ("webm", "libopus", 48000, {"live": "1"}),
    "mka": ("matroska", "flac", FS, {}),
    "wma": ("asf", "wmav2", FS, {}),
    "wavpack": ("wv", "wavpack", FS, {}),
    "tta": ("tta", "tta", FS, {}),
    "ac3": ("ac3", "ac3", 48000, {}),
    "ts": ("mpegts", "aac", FS, {}),
    "avi": ("avi", "libmp3lame", FS, {}),
    "flv": ("flv", "aac", FS, {}),
    "mp3 in wav": ("wav", "libmp3lame", FS, {}),
}
# And soundfile's format and subtype.
SOUNDFILE_KINDS = {
    "wav": ("WAV", "PCM_16"),
    "24-bit wav": ("WAV", "PCM_24"),
    "flac": ("FLAC", "PCM_16"),
    "aiff": ("AIFF", "PCM_16"),
    "sphere": ("NIST", "PCM_16"),
    "vorbis": ("OGG", "VORBIS"),
    "variable mp3": ("MP3", None),
}


@cache
def speech(seconds=3.0, fs=FS, start=0.0):
    """Sentences as int16 with a little noise, played at whatever rate is asked for."""
    samples = np.concatenate([sentence.samples for sentence in demo_sentences()])
    samples = samples * (16000 / abs(samples).max())
    samples = np.resize(np.roll(samples, -round(start * fs)), round(seconds * fs))
    noise = np.random.default_rng(0).normal(0, 30, len(samples))
    return (samples + noise).astype(np.int16)


def rate_of(kind):
    return KINDS[kind][2] if kind in KINDS else FS


def encode(kind, samples, fs=None, *, video=False):
    """A file of int16 samples, of shape (frames,) or (frames, 2)."""
    file, fs = io.BytesIO(), fs or rate_of(kind)
    if kind in SOUNDFILE_KINDS:
        format, subtype = SOUNDFILE_KINDS[kind]
        with soundfile.SoundFile(file, "w", fs, samples.ndim, subtype, format=format) as sound:
            for start in range(0, len(samples), FS):  # One long write can crash libvorbis.
                sound.write(samples[start : start + FS])
        return file.getvalue()
    format, codec, _, options = KINDS[kind]
    layout = "mono" if samples.ndim == 1 else "stereo"
    with av.open(file, "w", format, container_options=options) as container:
        pictures = video and container.add_stream("mpeg4", 1, width=16, height=16)
        if len(samples):
            sound = container.add_stream(codec, fs, layout=layout, bit_rate=48000 * samples.ndim)
            formats = [format.name for format in av.Codec(codec, "w").audio_formats]
            sound.codec_context.format = next(
                name for name in ("s16", "s16p", "fltp") if name in formats
            )
        for second in range(5 * video):
            picture = av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))
            picture.pts = second
            container.mux(pictures.encode(picture))
        if len(samples):
            frame = av.AudioFrame.from_ndarray(samples.reshape(1, -1), "s16", layout)
            frame.rate, frame.pts = fs, 0
            container.mux([*sound.encode(frame), *sound.encode(None)])
    return file.getvalue()


@cache
def example(kind, seconds=3.0, start=0.0):
    return encode(kind, speech(seconds, rate_of(kind), start))


def shorten(samples, *, sphere):
    """Mono 16-bit samples in shorten, version 2, alone or inside NIST's SPHERE."""

    def rice(value, low_bits):
        return "0" * (value >> low_bits) + f"{1 << low_bits | value % (1 << low_bits):b}"

    def number(value):
        return rice(value.bit_length(), 2) + rice(value, value.bit_length())

    # The type of sample, the channels, the block's size, and three features that are not used.
    bits = [number(value) for value in (5, 1, 256, 0, 0, 0)]
    if not sphere:
        header = encode("wav", samples)[:44]
        bits += [rice(9, 2), rice(44, 5), *(rice(byte, 8) for byte in header)]
    steps = np.diff(samples.astype(int), prepend=0)
    for start in range(0, len(steps), 256):
        block = steps[start : start + 256].tolist()
        if len(block) < 256:
            bits += [rice(5, 2), number(len(block))]
        bits += [rice(1, 2), rice(8, 3), *(rice(2 * x if x >= 0 else ~(2 * x), 9) for x in block)]
    text = "".join([*bits, rice(4, 2)])
    text += "0" * (-len(text) % 32)
    data = b"ajkg\2" + int(text, 2).to_bytes(len(text) // 8)
    fields = (
        f"NIST_1A\n   1024\nsample_count -i {len(samples)}\nsample_n_bytes -i 2\n"
        f"channel_count -i 1\nsample_byte_format -s2 01\nsample_rate -i {FS}\n"
        "sample_coding -s26 pcm,embedded-shorten-v2.00\nend_head\n"
    )
    return fields.encode().ljust(1024) + data if sphere else data


def patched(data, at, layout, change):
    """The bytes with `change` applied to the number at byte `at`."""
    (value,) = struct.unpack_from(layout, data, at)
    return data[:at] + struct.pack(layout, change(value)) + data[at + struct.calcsize(layout) :]


def decode(source, start=0.0, end=None, channel=0):
    with open_audio(Clip(source, start, end), channel=channel) as decoder:
        return decoder.read()
