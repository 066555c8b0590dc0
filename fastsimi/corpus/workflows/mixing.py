"""Writing the conditions of a listening test for a whole corpus, with a manifest to score."""

import io
import math
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import soundfile

from ...errors import InputError, Unscorable
from ...io.audio.decoder import Channel
from ...io.paths import Url, as_path
from ...io.tables.writing import write_table
from ...scoring.threads import map_threads, usable_threads
from ...stimuli import without_clipping
from ...stimuli.conditions import Design, Grid
from ...stimuli.waveform import Waveform, rms
from ..items import Corpus
from ..reading import find_file
from .each_channel import by_channel
from .mixing_inputs import MixingInputs, Utterance

_COLUMNS: dict[str, type] = {
    **dict.fromkeys(("key", "clean", "degraded", "condition", "noise"), str),
    **{"snr_db": float, "processing": str, "gain_db": float},
}


class Mixed(NamedTuple):
    """What `mix_corpus` wrote, and the reason for each key that it could not use."""

    manifest: Path
    files: int
    skipped: dict[str, str]


def mix_corpus(
    corpus: Corpus,
    folder: str | Path,
    design: Design,
    *,
    channel: Channel = "auto",
    seed: int = 0,
    overwrite: bool = False,
    progress: Callable[[int, int], object] | None = None,
) -> Mixed:
    """Write CONDITION/KEY.wav for every recording, clean/KEY.wav, and last of all manifest.csv.

    `corpus` comes from `find_recordings`. `progress` hears the recordings done and their total.

    >>> import tempfile
    >>> from fastsimi.corpus import find_recordings
    >>> from fastsimi.stimuli import demo_sentences
    >>> clean = find_recordings(demo_sentences()[0].path.parent)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     mix_corpus(clean, folder, Design(noises=["babble"], snrs_db=[-5, 0])).files
    12
    """
    if isinstance(place := as_path(folder), Url):
        raise InputError(f"{place} is in a store: mix into a local folder, and copy that")
    folder = place
    corpus, channel = by_channel(corpus, channel)
    inputs = MixingInputs(corpus, design, channel, seed)
    _check_destination(corpus, folder, overwrite)
    manifest, skipped, files = folder / "manifest.csv", {}, 0

    def write(job: tuple[Utterance, Grid]) -> list[tuple[Any, ...]]:
        try:
            return list(_write_conditions(*job, folder, seed))
        except InputError as error:  # It met a silent stretch of the noise.
            skipped[job[0].key] = str(error)
            return []

    def rows() -> Iterator[tuple[Any, ...]]:
        nonlocal files
        items, done = iter(corpus), 0
        while batch := list(islice(items, 4 * usable_threads())):
            jobs = []
            for item in batch:
                try:
                    utterance = inputs.read(item)
                except Unscorable as failure:
                    skipped[item.key] = failure.reason
                else:
                    jobs.append((utterance, inputs.grid(utterance)))
            for written in map_threads(write, jobs, None):
                files += len(written)
                yield from written
            done += len(batch)
            if progress:
                progress(done, len(corpus))
        if not files:
            raise InputError("nothing could be mixed. {}: {}".format(*min(skipped.items())))

    folder.mkdir(parents=True, exist_ok=True)
    manifest.unlink(missing_ok=True)  # An old one must not describe a half-replaced folder.
    write_table(manifest, _COLUMNS, rows())
    return Mixed(manifest, files, dict(sorted(skipped.items())))


def _write_conditions(
    utterance: Utterance, grid: Grid, folder: Path, seed: int
) -> Iterator[tuple[Any, ...]]:
    name = _file_name(utterance.key)
    _write_wav(folder / f"clean/{name}.wav", utterance.samples, utterance)
    # The excerpt follows from the key, so other files in the corpus do not change it.
    own_seed = [seed, zlib.crc32(utterance.key.encode(errors="backslashreplace"))]
    for condition, samples in grid.stimuli(utterance.samples, own_seed):
        key, safe = f"{condition.name}/{name}", without_clipping(samples)
        gain_db = 0.0 if safe is samples else round(20 * math.log10(rms(safe) / rms(samples)), 3)
        _write_wav(folder / f"{key}.wav", safe, utterance)
        yield key, f"clean/{name}.wav", f"{key}.wav", condition.name, *condition, gain_db


def _write_wav(path: Path, samples: Waveform, like: Utterance) -> None:
    encoded = io.BytesIO()  # Through Python, a full disk is an error that says so.
    if like.bits == 16:
        soundfile.write(encoded, np.rint(samples * 2**15).astype(np.int16), like.fs, format="WAV")
    else:
        soundfile.write(encoded, samples, like.fs, "PCM_24", format="WAV")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encoded.getbuffer())


def _file_name(key: str) -> str:
    """A key as a relative path that stays inside its folder."""
    parts: Sequence[str] = re.split(r"[/\\]", re.sub(r'[\0-\x1f:*?"<>|]', "_", key))
    return "/".join(part for part in parts if part.strip(".")) or "_"


def _check_destination(corpus: Corpus, folder: Path, overwrite: bool) -> None:
    occupied = folder.exists() and any(folder.iterdir())
    if occupied and not overwrite:
        raise InputError(f"{folder} is not empty: choose another folder, or pass `overwrite=True`")
    names: dict[str, str] = {}
    inside, cwd = folder.resolve(), str(Path.cwd())
    for item in corpus:
        if (other := names.setdefault(_file_name(item.key), item.key)) != item.key:
            raise InputError(f"the keys {other!r} and {item.key!r} give one file name: rename one")
        if occupied and item.degraded:
            source = Path(find_file(item.degraded, cwd).path).resolve()
            if source.is_relative_to(inside):
                raise InputError(f"{folder} holds the input {source}: mix into another folder")
