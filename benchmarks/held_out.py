"""Speech and noises that the built-in model was not trained on, at 16 kHz, in three parts.

The part "debian" needs these packages: ffmpeg, asterisk-core-sounds-{en,fr,it,ru}-g722,
asterisk-moh-opsound-g722 and lincity-ng-data.
"""

import subprocess
from pathlib import Path

import numpy as np
import soundfile
from scipy.io import loadmat
from scipy.signal import butter, resample_poly, sosfilt

from fastsimi import stimuli
from tests.speech import DATA, read

from .talkers import an4, librispeech

FS = 16000
ASTERISK, LINCITY = Path("/usr/share/asterisk"), Path("/usr/share/games/lincity-ng/sounds")
LANGUAGES = {"English": "en_US", "French": "fr_CA", "Italian": "it_IT", "Russian": "ru_RU"}
PLACES = {
    "Traffic and trains": ("Trafic", "RailTrain", "DirtTrack"),
    "Mines, mills and factories": ("Industry", "Mill", "CoalMine", "OreMine", "Blacksmith"),
    "Water, fire and parks": ("Water", "Fire?.", "Green", "Parkland"),
    "Farms": ("Farm", "OrganicFarm", "Commune"),
    "Markets, schools and stadiums": ("Market", "School", "University", "SportsCroud"),
}


def speech_by_corpus(part):
    paths = {"LibriSpeech": librispeech(part), "AN4": an4(part)[::3]}
    if part == "test":
        lines = (DATA / "grid/test/wav.scp").read_text().splitlines()[:20]
        paths["GRID"] = [DATA / "grid/test" / line.split()[1] for line in lines]
    speech = {name: [read(path, FS) for path in files] for name, files in paths.items()}
    return {name: [x for x in signals if len(x) >= 1.5 * FS] for name, signals in speech.items()}


def voicebank(kind):
    return [read(path) for path in sorted((DATA / "voicebank" / kind).iterdir())]


def residual(clean, noisy):
    """The noise of a real noisy file."""
    return noisy - clean * (noisy @ clean) / (clean @ clean)


def unseen_noises(rng):
    """Lists of recordings by kind. The last two are made here, by means that training lacks."""
    folder = DATA / "listeners/jorgensen"
    sentences = loadmat(next(folder.glob("*.mat")))["sentenceArray"].ravel()
    danish = [resample_poly(sentence.ravel(), FS, 22050) for sentence in sentences]
    danish.append(read("listeners/kjems/clean.flac", FS))
    crowd = residual(*(read(f"golden/babble0_16k_{side}.wav") for side in ("clean", "degraded")))
    time = np.arange(FS // 8) / FS
    keys = rng.choice([697, 770, 852, 941], 400), rng.choice([1209, 1336, 1477], 400)
    keypad = sum(np.sin(2 * np.pi * np.outer(pitches, time)) for pitches in keys) * (time < 0.08)
    crackle = sosfilt(butter(1, 2500, fs=FS, output="sos"), rng.standard_t(1.7, 60 * FS))
    return {
        "Streets, cafes and rooms (DEMAND)": list(
            map(residual, voicebank("clean"), voicebank("noisy"))
        ),
        "A recorded crowd": [crowd],
        "Danish babble, six voices": [stimuli.babble(danish, 60 * FS, seed=rng)],
        "Danish speech-shaped noise": [read("listeners/kjems/noise.flac", FS)],
        "Keypad tones": [keypad.ravel()],
        "Crackle": [crackle],
    }


def tuning_noises(_):
    return {path.stem: [read(path)] for path in sorted((DATA / "noise").iterdir())}


def g722(path):
    command = ["ffmpeg", "-v", "error", "-f", "g722", "-i", path, "-f", "f32le", "-"]
    return np.frombuffer(subprocess.run(command, capture_output=True, check=True).stdout, "<f4")


def debian_speech():
    """Forty prompts of 2 to 10 s by each of four talkers."""

    def prompts(code):
        paths = sorted(ASTERISK.glob(f"sounds/{code}_*/*.g722"))
        paths = [path for path in paths if 2 <= path.stat().st_size / 8000 <= 10]
        return [g722(path) for path in paths[:: len(paths) // 40][:40]]

    return {language: prompts(code) for language, code in LANGUAGES.items()}


def debian_noises(_):
    def recordings(names):
        paths = sorted(path for name in names for path in LINCITY.glob(f"{name}*"))
        sounds = [read(path, FS) for path in paths if soundfile.info(path).duration >= 2]
        return [sound if sound.ndim == 1 else sound[:, 0] for sound in sounds]

    music = [g722(path)[10 * FS : -10 * FS] for path in sorted(ASTERISK.glob("moh/*.g722"))]
    return {place: recordings(names) for place, names in PLACES.items()} | {"Music": music}


#: For each part, what gives its speech by corpus, and what gives its noises by kind.
PARTS = {
    "test": (lambda: speech_by_corpus("test"), unseen_noises),
    "tuning": (lambda: speech_by_corpus("tuning"), tuning_noises),
    "debian": (debian_speech, debian_noises),
}
