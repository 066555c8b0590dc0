"""Training both networks at once, on a stream of freshly degraded clips."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
from numpy.random import Generator

from ...scoring.threads import map_threads
from .estimator import Estimator
from .examples import Example
from .loss import Gradients, add_gradients
from .optimiser import Optimiser

# Making a clip costs as much as learning from it, so each is kept for about four lessons.
_FRESH, _KEPT = 6, 2000
# A batch is summed group by group in a fixed order, whichever threads do the groups.
_GROUPS, _GROUP = 4, 6
_WARM_UP = 50


def descend(
    estimator: Estimator,
    draw: Callable[[Generator], Example],
    *,
    steps: int,
    rate: float,
    seed: int,
    threads: int,
) -> Iterator[tuple[Estimator, list[float]]]:
    """The estimator after each step, and the errors that it made in that step's clips."""
    optimisers = Optimiser(estimator.recogniser), Optimiser(estimator.calibration)
    examples: deque[Example] = deque(maxlen=_KEPT)
    for step in range(steps):
        count = _FRESH if step else min(_GROUPS * _GROUP + steps, _KEPT // 5)
        *generators, rng = np.random.default_rng([seed, step]).spawn(count + 1)
        examples.extend(map_threads(draw, generators, threads))
        chosen = rng.choice(len(examples), (_GROUPS, _GROUP), replace=False).tolist()
        groups = [[examples[index] for index in group] for group in chosen]
        lessons = map_threads(partial(_learn_from, estimator), groups, threads)
        total = lessons[0][0]
        for gradients, _ in lessons[1:]:
            for sums, terms in zip(total, gradients, strict=True):
                for name in sums:
                    sums[name] += terms[name]
        now = rate * min((step + 1) / _WARM_UP, 1, (steps - step) / (0.7 * steps))
        estimator = Estimator(
            estimator.inventory,
            optimisers[0].step(estimator.recogniser, total.recogniser, now),
            optimisers[1].step(estimator.calibration, total.calibration, now),
        )
        yield estimator, [error for _, errors in lessons for error in errors]


def _learn_from(estimator: Estimator, examples: Sequence[Example]) -> tuple[Gradients, list[float]]:
    gradients = Gradients(estimator.recogniser.no_gradients(), estimator.calibration.no_gradients())
    return gradients, [add_gradients(estimator, example, gradients) for example in examples]
