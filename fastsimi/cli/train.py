"""`fastsimi train`"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..errors import InputError
from ..urls import redacted
from .corpus_options import channel_option, source_options
from .options import (
    INPUT_FILE_OR_URL,
    OUTPUT_FILE,
    NumberList,
    check_outputs,
    overwrite_option,
    seed_option,
)
from .scoring import show_notes

if TYPE_CHECKING:
    from ..corpus import Corpus
    from ..twin.common.material import Step, Update


@click.command()
@click.argument("corpus")
@click.option("-o", "--output", type=OUTPUT_FILE, required=True, help="The model file, a .npz.")
@click.option(
    "--noise",
    "noises",
    multiple=True,
    metavar="FILE|KIND",
    help="A condition: a recording of noise, or white, speech-shaped or babble, which are made "
    "from the corpus and are the default. Repeat it for several, or give none.",
)
@click.option(
    "--snr", type=NumberList(), default="-10:6:2", show_default=True, help="In dB, for mixing."
)
@click.option(
    "--twin",
    "twins",
    multiple=True,
    metavar="[NAME=]CORPUS",
    help="A condition: noisy recordings of the same utterances, under the same keys. "
    "With this, no noise is mixed unless --noise names it.",
)
@click.option("--dev", metavar="CORPUS", help="Report word accuracy on this transcribed speech.")
@click.option(
    "--text", type=INPUT_FILE_OR_URL, help="Transcripts, if not in `text` beside the wav.scp."
)
@click.option("--text-column", metavar="NAME", help="A manifest's column of transcripts.")
@click.option("--no-text", is_flag=True, help="Ignore transcripts, and train acoustic units.")
@click.option(
    "--steps",
    type=click.IntRange(1),
    metavar="N",
    help="How long a model of units learns. Default: 300, or 7000 from scratch.",
)
@click.option(
    "--from-scratch",
    is_flag=True,
    help="Find new units instead of adapting the built-in model. It takes hours of speech.",
)
@source_options
@channel_option
@seed_option
@click.option(
    "-j",
    "--threads",
    type=click.IntRange(1, 1024),
    metavar="N",
    help="Default: the cores that this process may use. The model does not depend on it.",
)
@overwrite_option
def train(
    corpus: str,
    output: Path,
    noises: tuple[str, ...],
    snr: tuple[float, ...],
    twins: tuple[str, ...],
    dev: str | None,
    text: Path | None,
    text_column: str | None,
    no_text: bool,
    steps: int | None,
    from_scratch: bool,
    segments: Path | None,
    channel: Any,
    seed: int,
    threads: int | None,
    overwrite: bool,
    **source: Any,
) -> None:
    """Train a twin HMM on clean speech, for `fastsimi blind`.

    CORPUS is a Kaldi-style folder (wav.scp and text), or any other source that `blind` reads.
    With transcripts the model knows their words, and clean speech is always one of its conditions.
    Without, it is the built-in model of acoustic units, adapted to this speech and noise.

    \b
    Examples:
      fastsimi train data/train -o model.npz --dev data/dev
      fastsimi train data/train -o model.npz --noise cafe.wav --noise white --snr=-5:15:5
      fastsimi train clean/ --text words.txt --twin car=recorded_in_car/ -o model.npz
      fastsimi train untranscribed/ --noise factory.wav -o model.npz
    """
    check_outputs(output, overwrite=overwrite)
    if no_text and (text or text_column):
        raise InputError("--no-text cannot go with --text or --text-column")

    from ..corpus import find_recordings
    from ..corpus.workflows.training import named_noises, training_recordings
    from ..scoring.threads import usable_threads
    from ..stimuli import NOISE_KINDS
    from ..twin.common.material import Plan
    from ..twin.training import dev_accuracies, train_recordings

    def find(path: str, **options: Any) -> "Corpus":
        found = find_recordings(path, **options, **source)
        show_notes(found)
        return found

    named = dict(map(_named_twin, twins))
    if len(named) < len(twins):
        raise InputError("two twins have one name: write each as NAME=CORPUS")
    recordings = training_recordings(
        find(
            corpus, clean=True, text=text or not no_text, text_column=text_column, segments=segments
        ),
        {name: find(path) for name, path in named.items()},
        channel,
    )
    held_out = []
    if dev:
        if all(recording.transcript is None for recording in recordings):
            raise InputError("--dev reports word accuracy, so CORPUS needs transcripts too")
        found = find(dev, clean=True, text=True, text_column=text_column)
        held_out = training_recordings(found, {}, channel)
        if not any(recording.transcript for recording in held_out):
            raise InputError(f"--dev {dev} has no transcripts: put a `text` beside its wav.scp")
    mixed = named_noises(noises or (() if twins else NOISE_KINDS), channel)
    plan = Plan(
        mixed, snr, seed, usable_threads(threads), _show_step, _show_skip, steps, from_scratch
    )

    click.echo(f"Reading {len(recordings)} utterances", err=True)
    model = train_recordings(recordings, plan)
    model.save(output)
    click.echo(f"Wrote {output}: {str(model).strip('<>')}")
    for condition, accuracy in dev_accuracies(model, held_out, plan):
        click.echo(redacted(f"Word accuracy on {dev}, {condition}: {accuracy:.1%}"))


def _named_twin(given: str) -> tuple[str, str]:
    name, equals, path = given.partition("=")
    if equals and not Path(given).exists():
        return name, path
    whole = Path(given).absolute()
    return (whole.parent if whole.name == "wav.scp" else whole).stem, given


def _show_step(step: "Step | Update") -> None:
    click.echo(str(step), err=True)


def _show_skip(key: str, reason: str) -> None:
    click.echo(f"Skipped {key}: {reason}", err=True)
