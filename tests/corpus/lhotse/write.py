"""Has Lhotse write the manifests here, and note the audio that it loads for each line.

Run it by hand where Lhotse is installed. The tests need neither Lhotse nor PyTorch.
"""

import json
import os
import tempfile
from pathlib import Path

import numpy as np
import soundfile

HERE = Path(__file__).resolve().parent


def write_audio():
    """Files whose samples tell which channel, and which place in it, they are."""
    ramp = np.arange(8000, dtype=np.int16)
    files = {"mono": ramp, "target": ramp + 8000, "stereo": np.c_[ramp + 16000, ramp + 24000]}
    for name, samples in files.items():
        soundfile.write(f"{name}.wav", samples, 8000)


def ends(audio):
    """The first and last sample of each channel."""
    return np.rint(audio[:, [0, -1]] * 2**15).astype(int).tolist()


def main():
    from lhotse import AudioSource, CutSet, Recording, RecordingSet, SupervisionSet
    from lhotse import SupervisionSegment as Said

    write_audio()
    mono, target, stereo = (Recording.from_file(f"{n}.wav") for n in ("mono", "target", "stereo"))
    sources = [AudioSource("file", [0], "mono.wav"), AudioSource("file", [1], "target.wav")]
    array = Recording("array", sources, 8000, 8000, 1.0)
    said = [
        Said("s1", "mono", 0.25, 0.5, text="one two", speaker="ann"),
        Said("s2", "stereo", 0.5, 0.25, channel=1, text="three", speaker="bob"),
        Said("s3", "array", 0.125, 0.5, channel=1, text="four", speaker="cy"),
    ]
    recordings, supervisions = RecordingSet([mono, stereo, array]), SupervisionSet(said)
    whole = CutSet.from_manifests(recordings, supervisions).to_eager()
    cuts = [*whole, *whole.trim_to_supervisions()]
    paired = [whole[0].truncate(offset=0.5, duration=0.25).with_id(n) for n in ("both", "whole")]
    paired[0].custom = {"target_recording": target}
    paired[1].custom = {"target_recording": target, "target_recording_unaligned": True}
    made = [whole[0].perturb_speed(1.1).with_id("fast"), whole[0].pad(2).with_id("padded")]
    manifests = {"recordings": recordings, "supervisions": supervisions}
    manifests |= {"cuts": CutSet(cuts), "paired": CutSet(paired), "made": CutSet(made)}
    for name, manifest in manifests.items():
        manifest.to_file(HERE / f"{name}.jsonl")
    loaded = {
        "recordings": [ends(one.load_audio()) for one in recordings],
        "cuts": [ends(cut.load_audio()) for cut in cuts],
        "paired": [ends(cut.load_target_recording()) for cut in paired],
    }
    (HERE / "loaded.json").write_text(json.dumps(loaded) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
