"""The command line: one module a command, each importing the engine only once it runs."""

import atexit
import gc
import os

import click

from .. import __version__
from .bench import bench
from .blind import blind
from .demo import demo
from .endings import Commands
from .evaluate import evaluate
from .merge import merge
from .metrics import metrics
from .mix import mix
from .plot import plot
from .score import score
from .srt import srt
from .train import train


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def main() -> None:
    """Predict how intelligible speech is."""
    # Commands bring their own workers. NumPy's BLAS would start a thread a core in each of them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(*gc.get_threshold()[:2], 100)  # Else full collections slow the imports.
    atexit.register(gc.freeze)  # Else Python spends 0.1 s at its exit collecting Numba's objects.


main.add_command(bench)
main.add_command(blind)
main.add_command(demo)
main.add_command(evaluate)
main.add_command(merge)
main.add_command(metrics)
main.add_command(mix)
main.add_command(plot)
main.add_command(score)
main.add_command(srt)
main.add_command(train)
