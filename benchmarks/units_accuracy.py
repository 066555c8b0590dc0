"""The built-in blind model against true STOI, on talkers and noises that it has never met.

python -m benchmarks.units_accuracy [--part test|tuning|debian] [--model FILE]
"""

import argparse
import io
from functools import partial
from itertools import cycle
from typing import NamedTuple

import numpy as np
import soundfile
from scipy.signal import butter, resample_poly, sosfiltfilt

import fastsimi
from fastsimi import stimuli
from fastsimi.scorers.blind import as_model
from fastsimi.twin.units.clips.enhancers import enhanced
from tests.speech import DATA, read

from .held_out import FS, PARTS, voicebank

SNRS = range(-10, 21, 5)


class Scored(NamedTuple):
    true: np.ndarray
    blind: np.ndarray
    raw: np.ndarray


def processes(rng):
    """Functions from speech and its noise, at 16 kHz, to (clean, degraded, rate)."""
    rooms = [read(path, FS) for path in sorted(DATA.glob("listeners/jorgensen/*.wav"))]
    line = butter(4, (300, 3400), "bandpass", fs=FS, output="sos")

    def room(x, noise):
        return x, stimuli.reverberate(x + noise, rooms[rng.integers(len(rooms))]), FS

    def clip(x, noise):
        limit = np.abs(x + noise).max() * rng.uniform(0.03, 0.3)
        return x, np.clip(x + noise, -limit, limit), FS

    def mp3(x, noise):
        file, mixture = io.BytesIO(), stimuli.without_clipping(x + noise)
        options = {"compression_level": 0.8, "bitrate_mode": "AVERAGE"}
        soundfile.write(file, mixture, FS, format="MP3", **options)
        return x, soundfile.read(io.BytesIO(file.getvalue()))[0], FS

    def narrow(process, x, noise):
        x, noise = (resample_poly(signal, 1, 2).astype(np.float32) for signal in (x, noise))
        return x, process(x, noise), FS // 2

    return {
        "Reverberation, 0.4 to 2.3 s": room,
        "Clipping": clip,
        "Telephone band": lambda x, noise: (x, sosfiltfilt(line, x + noise), FS),
        "MP3": mp3,
        "8 kHz": partial(narrow, np.add),
        "8 kHz, spectral subtraction": partial(
            narrow, lambda x, noise: stimuli.spectral_subtraction(x + noise, noise, 8000, alpha=2)
        ),
        "8 kHz, Wiener, log-MMSE and masks": partial(narrow, partial(enhanced, rng, fs=8000)),
    }


def scored(model, triples):
    def score(clean, degraded, fs):
        blind = fastsimi.blind(degraded, fs, model)
        true = fastsimi.score(clean, degraded, fs, "stoi")["stoi"]
        return true[0], blind["blind_stoi"][0], blind["thmm_stoi"][0]

    return Scored(*np.array([score(*triple) for triple in triples]).T)


def pooled(parts):
    return Scored(*np.hstack(list(parts)))


def show(title, results):
    print(f"\n| {title} | Files | Pearson | RMSE | Bias | Pearson of `thmm_stoi` |")
    print("| --- |" + " ---: |" * 5)
    for name, (true, blind, raw) in results.items():
        pearson, raw_pearson = (np.corrcoef(true, scores)[0, 1] for scores in (blind, raw))
        rmse, bias = np.sqrt(np.mean((blind - true) ** 2)), np.mean(blind - true)
        figures = f"{pearson:.3f} | {rmse:.3f} | {bias:+.3f} | {raw_pearson:.2f}"
        print(f"| {name} | {len(true)} | {figures} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=PARTS, default="test", help="the talkers and noises")
    parser.add_argument("--model", help="a model of units other than the built-in one")
    options = parser.parse_args()
    model, rng = as_model(options.model), np.random.default_rng(0)
    read_speech, read_noises = PARTS[options.part]
    corpora, noises = read_speech(), read_noises(rng)
    speech = [x for signals in corpora.values() for x in signals]
    every = [recording for recordings in noises.values() for recording in recordings]

    def mixtures(recordings, snrs, process=lambda x, noise: (x, x + noise, FS)):
        drawn = zip(speech, snrs, cycle(rng.permutation(len(recordings))), strict=False)
        return [
            process(x, stimuli.noise_at_snr(x, recordings[i], snr, seed=rng)) for x, snr, i in drawn
        ]

    def some_snrs():
        return rng.permutation(np.resize(SNRS, len(speech)))

    snrs = {name: some_snrs() for name in noises}
    added = {name: scored(model, mixtures(noises[name], snrs[name])) for name in noises}
    processed = {
        name: scored(model, mixtures(every, some_snrs(), process))
        for name, process in processes(rng).items()
    }
    noisy = pooled(added.values())
    everything = pooled([noisy, *processed.values()])
    show("Noise", added | {"**All noises**": noisy})
    show("Noise, then", processed | {"**All of both tables**": everything})
    corpus_of = np.tile([name for name in corpora for _ in corpora[name]], len(added))
    snr_of = np.concatenate(list(snrs.values()))
    parts = {name: corpus_of == name for name in corpora}
    parts |= {f"{snr} dB": snr_of == snr for snr in SNRS[::2]}
    show("All noises, only", {name: np.array(noisy)[:, chosen] for name, chosen in parts.items()})
    if options.part == "test":
        show_real_files(model)
    show_extremes(model, speech, noises, rng)


def show_real_files(model):
    clean = voicebank("clean")
    real = {
        f"VoiceBank, {kind}": scored(model, zip(clean, voicebank(kind), cycle([FS]), strict=False))
        for kind in ("noisy", "enhanced")
    }
    real["**VoiceBank, both**"] = pooled(real.values())
    examples = [
        (read(path), *soundfile.read(str(path).replace("_clean", "_degraded")))
        for path in sorted(DATA.glob("golden/*_clean.wav"))
    ]
    show(
        "Real files", real | {"Noisy and enhanced examples, 8 and 16 kHz": scored(model, examples)}
    )


def bursts(noises, rng):
    """Each kind of noise for 0.5 to 1.5 s, in 4 s of faint hiss."""
    signals = []
    for recordings in noises.values():
        for recording in (recordings * 10)[:10]:
            burst = stimuli.noise_excerpt(recording, round(FS * rng.uniform(0.5, 1.5)), seed=rng)
            signals.append(stimuli.white_noise(4 * FS, seed=rng) * (1e-3 * burst.std()))
            signals[-1][FS:][: len(burst)] += burst
    return signals


def show_extremes(model, speech, noises, rng):
    def blind(signals):
        return fastsimi.blind(signals, FS, model)["blind_stoi"]

    cases = {"Clean speech": blind(speech)}
    for name, recordings in noises.items():
        excerpts = [stimuli.noise_excerpt(x, 4 * FS, seed=rng) for x in (recordings * 25)[:25]]
        cases[f"Alone: {name}"] = blind(excerpts)
    cases["One burst of any of them amid silence"] = blind(bursts(noises, rng))
    print("\n| `blind_stoi` of | Files | Lowest | Mean | Highest |\n| --- |" + " ---: |" * 4)
    for name, x in cases.items():
        x = x[~np.isnan(x)]  # A status in place of a score.
        print(f"| {name} | {len(x)} | {x.min():.3f} | {x.mean():.3f} | {x.max():.3f} |")
    noisy = [stimuli.add_noise(x, stimuli.white_noise(len(x)), 0) for x in speech[::5]]
    change = np.ptp([blind([x * gain for x in noisy]) for gain in (1e-20, 0.003, 1, 7e4, 1e20)], 0)
    print(f"\nGains from 1e-20 to 1e20 change a score by at most {change.max():.0e}.")


if __name__ == "__main__":
    main()
