"""`fastsimi mix`: make the conditions of a listening test from clean speech."""

import sys
from pathlib import Path
from typing import Any

import click

from .corpus_options import Decorator, channel_option, source_options
from .options import INPUT_FILE, NumberList, PathOrUrl, overwrite_option, seed_option
from .progress import shown_progress
from .scoring import FAILED_ROWS, show_notes


def _numbers(flag: str, name: str, help: str) -> Decorator:
    def joined(_: click.Context, __: click.Parameter, lists: Any) -> list[float]:
        return [number for numbers in lists for number in numbers]

    return click.option(flag, name, type=NumberList(), multiple=True, callback=joined, help=help)


@click.command()
@click.argument("clean")
@click.option(
    "-o",
    "--output",
    required=True,
    type=PathOrUrl(file_okay=False, path_type=Path),
    help="A new folder for the audio and manifest.csv.",
)
@click.option(
    "--noise",
    "noises",
    multiple=True,
    metavar="FILE|KIND",
    help="A recording, or white, babble or speech-shaped (the default). Repeat for more.",
)
@_numbers("--snr", "snrs_db", "SNRs in dB: -5,0,5 or FIRST:LAST:STEP.")
@_numbers("--mask", "criteria_db", "Also apply ideal binary masks with these local criteria in dB.")
@_numbers("--subtract", "alphas", "Also apply spectral subtraction with these factors.")
@click.option(
    "--room",
    "rooms",
    multiple=True,
    type=INPUT_FILE,
    help="Also reverberate by this impulse response. Repeat for more.",
)
@click.option(
    "--stft",
    type=(int, int),
    metavar="FRAME DFT",
    help="In samples, for --mask and --subtract.  [default: 32 ms]",
)
@seed_option
@source_options
@channel_option
@overwrite_option
def mix(
    clean: str,
    output: Path,
    stft: tuple[int, int] | None,
    seed: int,
    channel: Any,
    overwrite: bool,
    **options: Any,
) -> None:
    """Make the conditions of a listening test from clean speech.

    CLEAN is a file, folder, Kaldi list or manifest. Every noise is added at every SNR, and each
    mask, subtraction and room gives one more condition of that mixture. Nothing is clipped.

    Exits with 0 if every recording was used, 1 if some were skipped, and 2 if it could not run.

    \b
    Examples:
      fastsimi mix clean/ -o test --noise babble --noise cafe.wav --snr=-10:5:2.5
      fastsimi mix clean/ -o test --snr=-60,-10 --mask=-20:10:5 --subtract 1,2
      fastsimi mix clean/ -o test --room hall.wav
      fastsimi score test/manifest.csv --by condition
    """
    from ..corpus import find_recordings, mix_corpus
    from ..corpus.workflows.each_channel import by_channel
    from ..stimuli import Design, Stft

    names = ("noises", "snrs_db", "criteria_db", "alphas", "rooms")
    design = Design(stft=stft and Stft(*stft), **{name: options.pop(name) for name in names})
    corpus, channel = by_channel(find_recordings(clean, clean=True, **options), channel)
    with shown_progress("file") as progress:
        mixed = mix_corpus(
            corpus,
            output,
            design,
            channel=channel,
            seed=seed,
            overwrite=overwrite,
            progress=progress,
        )
    for key, reason in mixed.skipped.items():
        click.echo(f"Skipped {key}: {reason}", err=True)
    show_notes(corpus)
    used = len(corpus) - len(mixed.skipped)
    click.echo(
        f"Wrote {mixed.files} files (recordings: {used}, conditions: {mixed.files // used}) "
        f"and {mixed.manifest}"
    )
    sys.exit(FAILED_ROWS if mixed.skipped else 0)
