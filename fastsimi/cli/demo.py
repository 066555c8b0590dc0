"""`fastsimi demo`"""

from pathlib import Path
from tempfile import TemporaryDirectory

import click

_SNRS = (-10, -5, 0, 5, 10, 20)


@click.command()
def demo() -> None:
    """Score a few bundled, synthetic sentences in noise.

    \b
    Example:
      fastsimi demo
    """
    click.echo("Six synthetic sentences in speech-shaped noise. The first run compiles the engine.")
    from ..corpus import find_pairs, find_recordings, score_corpus
    from ..io.screen import aligned
    from ..scorers.blind import BlindScorer

    with TemporaryDirectory() as noisy:
        clean = _write_mixtures(Path(noisy))
        pairs = find_pairs(clean, noisy, pattern="[a-z]+$", keep=["folder"])
        summary = score_corpus(pairs, by="folder")
        alone = find_recordings(noisy, keep=["folder"])
        blind = score_corpus(alone, BlindScorer(metrics="blind_stoi"), by="folder")
    table = [["SNR", *summary.means, *blind.means]]
    for snr in _SNRS:
        means = (summary.groups[str(snr)] | blind.groups[str(snr)]).values()
        table.append([f"{snr:3} dB", *(f"{mean.mean:.3f}" for mean in means)])
    click.echo(f"\n{aligned(table)}\n")
    click.echo("Higher is more intelligible. blind_stoi estimates stoi without the clean speech.")
    click.echo("For your own files: fastsimi score CLEAN DEGRADED, or fastsimi blind AUDIO")


def _write_mixtures(folder: Path) -> Path:
    """Write SNR/NAME.wav for each sentence, and return the folder of the clean ones."""
    import soundfile

    from ..stimuli import add_noise, demo_sentences, speech_shaped_noise

    sentences = demo_sentences()
    noise = speech_shaped_noise([sentence.samples for sentence in sentences], 160_000, seed=0)
    for snr in _SNRS:
        (folder / str(snr)).mkdir()
        for seed, sentence in enumerate(sentences):
            mixture = add_noise(sentence.samples, noise, snr, seed=seed)
            soundfile.write(folder / f"{snr}/{sentence.name}.wav", mixture, sentence.fs, "FLOAT")
    return sentences[0].path.parent
