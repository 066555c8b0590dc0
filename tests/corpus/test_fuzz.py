"""A damaged list gives rows or a clear error, and never any other exception."""

import json
import os
import random
import re
from contextlib import suppress
from pathlib import Path

import pytest

from fastsimi import InputError
from fastsimi.corpus import find_recordings
from tests.corpora import encode, heard, pair, save, save_tar, save_zip

ROUNDS = int(os.environ.get("FASTSIMI_FUZZ_ROUNDS", "100"))
LHOTSE = Path(__file__).with_name("lhotse")
BYTES = b"\0\n\r\t :|,;\"'-.e9u\xff[]{}$/"
VALUES = [b"null", b"[]", b"{}", b'""', b"-1", b"1e999", b"NaN", b"true", b"[[1]]", b"9" * 400]
NAMES = ["k/wav.scp", "k/segments", "k/text", "k/utt2spk", "m.csv", "sb.csv", "cv.tsv", "m.jsonl"]


def damage(sound, rng):
    for _ in range(rng.randint(1, 3)):
        if rng.random() < 0.5 or b"\0" in sound:
            at = rng.randrange(len(sound))
            sound = sound[:at] + bytes([rng.choice(BYTES)]) + sound[at + 1 :]
        elif values := list(re.finditer(rb'(?<=: )("[^"]*"|\[[^][]*\])|\d[\d.]*', sound)):
            value = rng.choice(values)
            sound = sound[: value.start()] + rng.choice(VALUES) + sound[value.end() :]
    return sound


@pytest.mark.parametrize("name", [*NAMES, "cuts.jsonl", "s.tar", "s.zip"])
def test_a_damaged_list_gives_rows_or_a_clear_error(here, name):
    save("k/wav.scp", "a noisy/a.wav clean/a.wav", "b noisy/b.wav:44")
    save("k/segments", "u a 0 1 1", "v b 0.5 -1")
    save("k/text", "u one", "v two")
    save("k/utt2spk", "u ann", "v bob")
    save("m.csv", "key,audio,start,end,channel", "a,noisy/a.wav,0.5,1,1", '"b",noisy/b.wav,0,1,2')
    save("sb.csv", "ID,duration,wav,start,stop", "a,1,$root/noisy/a.wav,100,8000")
    save("cv.tsv", "client_id\tpath\tsentence", 'c\tnoisy/a.wav\t"Yes" it is')
    row = {"id": 1, "noisy_filepath": ["noisy/a.wav"], "offset": 0.5, "channel": 0, "text": [1]}
    save("m.jsonl", json.dumps(row), json.dumps(row | {"duration": 1}))
    save("cuts.jsonl", *(LHOTSE / "cuts.jsonl").read_text().splitlines()[2:5])
    members = {
        "a.wav": encode(pair("a")[1][:99]),
        "a.txt": b"one",
        "a.json": b'{"x": 1}',
        "b": b"?",
    }
    save_tar("s.tar", members)
    save_zip("s.zip", members)
    sound, rng, seen = Path(name).read_bytes(), random.Random(0), set()
    end = bytes(1024 * name.endswith("tar"))
    for _ in range(ROUNDS):
        Path(name).write_bytes(damage(sound.rstrip(b"\0") if end else sound, rng) + end)
        with suppress(InputError):
            seen.update(heard(find_recordings(name.split("/")[0], text=True, keep="*")))
    assert seen
