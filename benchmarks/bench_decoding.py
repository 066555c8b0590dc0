"""Reading each lossy format, beside PyAV's decoding with no checks and no arrays."""

from functools import cache

import av
import numpy as np
import pytest

from fastsimi.io.audio.clips import Clip, open_audio
from tests.encoded import encode, speech

SECONDS = 120
CASES = [
    ("variable mp3", 16000, 1),
    ("mp3", 44100, 2),
    ("vorbis", 16000, 1),
    ("vorbis", 44100, 2),
    ("opus", 48000, 1),
    ("webm", 48000, 1),
    ("live webm", 48000, 1),
    ("aac", 16000, 1),
    ("m4a", 16000, 1),
    ("m4a", 44100, 2),
    ("wma", 16000, 1),
    ("ac3", 48000, 1),
]


@cache
def encoded(kind, fs, channels):
    samples = speech(SECONDS, fs)
    return encode(kind, samples if channels == 1 else np.c_[samples, samples[::-1]], fs)


@pytest.mark.parametrize("who", ["fastsimi", "bare PyAV"])
@pytest.mark.parametrize(("kind", "fs", "channels"), CASES)
def test_decoding(timed, tmp_path, kind, fs, channels, who):
    path = tmp_path / "audio"
    path.write_bytes(encoded(kind, fs, channels))

    def read():
        with open_audio(Clip(path)) as decoder:
            return sum(map(len, decoder.blocks()))

    def bare():
        with av.open(path) as container:
            return sum(frame.samples for frame in container.decode(audio=0))

    case = f"Decoding {kind}, {fs / 1000:g} kHz, {'mono' if channels == 1 else 'stereo'}"
    frames = timed(case, who, read if who == "fastsimi" else bare, audio_seconds=SECONDS)
    assert frames / fs == pytest.approx(SECONDS, abs=0.2)
