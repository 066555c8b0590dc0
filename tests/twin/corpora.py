"""The transcribed corpora of the data folder."""

import functools

from tests.speech import DATA, read

FS = 10000  # GRID's rate. AN4's is 16 kHz.


def column(part, name):
    """The second field of a Kaldi list, such as `text`, in the order of its keys."""
    lines = sorted((DATA / part / name).read_text().splitlines())
    return [line.split(maxsplit=1)[1] for line in lines]


@functools.cache
def transcribed(part):
    """The signals and transcripts of a folder such as "grid/train"."""
    speech = [read(f"{part}/{path}").astype("f4") for path in column(part, "wav.scp")]
    return speech, column(part, "text")
