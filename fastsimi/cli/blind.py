"""`fastsimi blind`"""

from functools import partial
from pathlib import Path
from typing import Any

import click

from .corpus_options import corpus_options
from .options import INPUT_FILE
from .scoring import run_corpus


@click.command()
@click.argument("audio")
@click.option("--model", type=INPUT_FILE, help="A model from `fastsimi train`.")
@click.option("--text", type=INPUT_FILE, help="Transcripts, a key and its words on each line.")
@click.option("--text-column", metavar="NAME", help="A manifest's column of transcripts.")
@click.option(
    "-m",
    "--metrics",
    multiple=True,
    metavar="NAMES",
    help="Separated by commas: thmm_stoi (the default), thmm_estoi, thmm_simi.",
)
@corpus_options
def blind(
    audio: str,
    model: Path | None,
    text: Path | None,
    text_column: str | None,
    metrics: tuple[str, ...],
    **options: Any,
) -> None:
    """Score speech that has no clean reference.

    A twin HMM recognises the speech, synthesises its clean band envelopes, and compares the audio
    with those. Given transcripts, it uses them instead of recognising the words.

    AUDIO is a file, a folder, a Kaldi wav.scp, a manifest, a Parquet file or a WebDataset tar.

    Exits with 0 if every row was scored, 1 if some failed, and 2 if it could not run.

    \b
    Examples:
      fastsimi blind noisy.wav --model model.npz
      fastsimi blind noisy/ --model model.npz -m thmm_stoi,thmm_simi -o scores.csv
      fastsimi blind test/wav.scp --model model.npz --text test/text
    """
    from ..corpus import find_recordings
    from ..twin.scorer import BlindScorer

    find = partial(find_recordings, audio, text=text, text_column=text_column)
    run_corpus(find, BlindScorer(model, ",".join(metrics) or None), **options)
