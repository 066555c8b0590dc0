"""`fastsimi blind`"""

from pathlib import Path
from typing import Any

import click

from ..errors import InputError
from .corpus_options import corpus_options, set_option
from .options import INPUT_FILE, INPUT_FILE_OR_URL
from .scoring import run_corpus


@click.command()
@click.argument("audio", nargs=-1, required=True)
@click.option("--model", type=INPUT_FILE, help="From `fastsimi train`. Default: the built-in one.")
@click.option(
    "--text", type=INPUT_FILE_OR_URL, help="Transcripts, a key and its words on each line."
)
@click.option("--text-column", metavar="NAME", help="A manifest's column of transcripts.")
@click.option(
    "-m",
    "--metrics",
    multiple=True,
    metavar="NAMES",
    help="Separated by commas: blind_stoi (not with word models) and thmm_stoi, which are the "
    "default, thmm_estoi, thmm_simi.",
)
@click.option(
    "--window",
    type=float,
    metavar="SECONDS",
    help="A row for each stretch of this length, with its recording, start_s and end_s.",
)
@set_option
@corpus_options
def blind(
    audio: tuple[str, ...],
    model: Path | None,
    text: Path | None,
    text_column: str | None,
    metrics: tuple[str, ...],
    window: float | None,
    options: dict[str, dict[str, str]],
    **run: Any,
) -> None:
    """Score speech that has no clean reference.

    A twin HMM recognises the speech, synthesises its clean band envelopes, and compares the audio
    with those. The built-in model takes any speech, and its blind_stoi is an estimate of true STOI.
    A word model that is given transcripts uses them instead of recognising the words.

    AUDIO is a file, a folder, a Kaldi wav.scp, a manifest, a Parquet file, a tar or a zip.
    It may also be several files, folders and archives, several manifests, or a quoted pattern
    such as 'shard-{000..099}.tar'.

    Exits with 0 if every row was scored, 1 if some failed, and 2 if it could not run.

    \b
    Examples:
      fastsimi blind recordings/ -o scores.csv
      fastsimi blind *.wav
      fastsimi blind interview.flac --window 5
      fastsimi blind noisy/ --model model.npz -m thmm_stoi,thmm_simi -o scores.csv
      fastsimi blind test/wav.scp --model model.npz --text test/text
    """
    from ..corpus import Corpus, find_recordings, in_windows
    from ..corpus.workflows.windows import WINDOW_COLUMNS
    from ..scorers.blind import BlindScorer

    scorer = BlindScorer(model, ",".join(metrics) or None, options)
    if text or text_column:
        scorer.check_takes_transcripts()
        if window is not None:
            raise InputError("a transcript is of a whole recording, so it cannot go with --window")

    def find(*, keep: list[str], **source: Any) -> Corpus:
        if window is not None:  # So that --by can name the windows' own columns.
            keep = [name for name in keep if name not in WINDOW_COLUMNS]
        corpus = find_recordings(audio, text=text, text_column=text_column, keep=keep, **source)
        return corpus if window is None else in_windows(corpus, window)

    run_corpus(find, scorer, **run)
