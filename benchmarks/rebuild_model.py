"""Train the built-in model again, from nothing: `python -m benchmarks.rebuild_model [OUTPUT]`."""

import sys
from functools import partial

import soundfile

from fastsimi.scoring.threads import usable_threads
from fastsimi.signals.signal import Signal
from fastsimi.twin.common.material import Plan, Recording
from fastsimi.twin.units.model import BUILTIN
from fastsimi.twin.units.training import train_units

from .talkers import an4, librispeech

SEED, STEPS = 0, 10_000


def read(path):
    return Signal(*soundfile.read(path, dtype="float32"))


def main(output=BUILTIN):
    paths = librispeech("training") + an4("training")
    recordings = [Recording(path.stem, partial(read, path), None) for path in paths]
    show = partial(print, flush=True)
    skip = partial(show, "Skipped")
    plan = Plan({}, (), SEED, usable_threads(), show, skip, steps=STEPS, from_scratch=True)
    train_units(recordings, plan).save(output)


if __name__ == "__main__":
    main(*sys.argv[1:])
