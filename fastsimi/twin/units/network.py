"""A time-delay network of residual blocks, and its gradient. Arrays are (steps, channels)."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ...kernels.models.dense import (
    COLUMNS,
    Activations,
    Layers,
    add_product,
    column_sums,
    in_strips,
    pass_where_positive,
)
from ...kernels.runtime.arrays import Floats

Weights = dict[str, Floats]


class Architecture(NamedTuple):
    """All sizes but `summary` are multiples of `dense.COLUMNS`."""

    inputs: int
    summary: int  # Inputs that hold for a whole clip.
    width: int
    outputs: int
    delays: tuple[int, ...]  # A block for each, which sees that many steps back and ahead.

    def shapes(self) -> dict[str, tuple[int, int]]:
        width = self.width
        shapes = {"input": (self.inputs, width), "summary": (self.summary, width)}
        for block in range(len(self.delays)):
            shapes[f"taps{block}"] = 3 * width, width
            shapes[f"context{block}"] = width, width
            shapes[f"bias{block}"] = 1, width
            shapes[f"mix{block}"] = width, width
        return shapes | {"output": (width, self.outputs), "bias": (1, self.outputs)}


def product(left: Floats, right: Floats, *, transposed: bool = False) -> Floats:
    """`left @ right` or `left.T @ right`, the same to the bit at any thread count."""
    out = np.zeros((left.shape[transposed], right.shape[1]), np.float32)
    add_product(left, right, out, transposed)
    return out


class Network:
    """Each block adds `relu(three taps + the clip's mean state) @ mix` to the state."""

    def __init__(self, architecture: Architecture, weights: Weights) -> None:
        self.architecture, self.weights = architecture, weights

    @classmethod
    def random(cls, architecture: Architecture, rng: Generator) -> "Network":
        def initial(name: str, shape: tuple[int, int]) -> Floats:
            scale = {"input": 1.0, "taps": 1.0, "mix": 0.3, "output": 0.1}.get(
                name.rstrip("0123456789"), 0.0
            )
            return rng.standard_normal(shape, np.float32) * np.float32(scale / shape[0] ** 0.5)

        return cls(
            architecture,
            {name: initial(name, shape) for name, shape in architecture.shapes().items()},
        )

    def no_gradients(self) -> Weights:
        return {name: np.zeros_like(weight) for name, weight in self.weights.items()}

    def backward(
        self,
        inputs: tuple[Floats, Floats],
        run: Activations,
        gradients: Weights,
        by_output: Floats,
        by_state: Floats | None = None,
    ) -> Floats:
        """Add a loss's gradient by the weights to `gradients`, and return that by the first state.

        `run` is what `run_layers` made of `inputs`, which are its last two arguments. The gradient
        is given by the outputs and, if the loss depends on that too, by the last state.
        """
        (states, means, rectified, _), flipped, steps = run, self._flipped, len(by_output)
        add_product(states[-1], by_output, gradients["output"], True)
        gradients["bias"] += column_sums(by_output)
        gradient = product(by_output, flipped["output"])
        if by_state is not None:
            gradient += by_state
        for block, delay in reversed(list(enumerate(self.architecture.delays))):
            state, hidden = states[block], rectified[block]
            add_product(hidden, gradient, gradients[f"mix{block}"], True)
            inner = product(gradient, flipped[f"mix{block}"])
            pass_where_positive(hidden, inner)
            bias = column_sums(inner)
            gradients[f"bias{block}"] += bias
            add_product(means[block], bias, gradients[f"context{block}"], True)
            gradient += product(bias, flipped[f"context{block}"]) / np.float32(steps)
            for tap, source, target in self._taps(delay, steps):
                add_product(state[source], inner[target], gradients[f"taps{block}"][tap], True)
                add_product(inner[target], flipped[f"taps{block}"][tap], gradient[source], False)
        add_product(inputs[0], gradient, gradients["input"], True)
        add_product(inputs[1], column_sums(gradient), gradients["summary"], True)
        return gradient

    def by_inputs(self, by_first_state: Floats) -> Floats:
        """Carry the gradient that `backward` gave on to the inputs."""
        return product(by_first_state, self._flipped["input"])

    def _taps(self, delay: int, steps: int) -> Iterator[tuple[slice, slice, slice]]:
        """The rows of each tap's weights, of the steps that it reads, and of those it adds to."""
        width, early, late = self.architecture.width, slice(0, steps - delay), slice(delay, steps)
        yield slice(width, 2 * width), slice(None), slice(None)
        if delay < steps:
            yield slice(0, width), early, late
            yield slice(2 * width, 3 * width), late, early

    @cached_property
    def layers(self) -> Layers:
        weights, width = self.weights, self.architecture.width
        delays = np.array(self.architecture.delays, np.int64)
        names = [f"{name}{i}" for i in range(len(delays)) for name in ("taps", "context", "mix")]
        squares = np.vstack([weights[name] for name in names]).reshape(-1, width, width)
        # Side by side, the square matrices come out of `in_strips` one after another.
        blocks = in_strips(np.hstack(list(squares))).reshape(len(delays), 5, -1, width, COLUMNS)
        biases = np.stack([weights[f"bias{i}"] for i in range(len(delays))])
        first, summary, last = (in_strips(weights[name]) for name in ("input", "summary", "output"))
        return Layers(first, summary, blocks, biases, last, weights["bias"], delays)

    @cached_property
    def _flipped(self) -> Weights:
        """The weights transposed, tap by tap."""

        def flip(name: str, matrix: Floats) -> Floats:
            parts = matrix.reshape(3 if name.startswith("taps") else 1, -1, matrix.shape[1])
            return np.ascontiguousarray(parts.transpose(0, 2, 1)).reshape(-1, parts.shape[1])

        return {name: flip(name, matrix) for name, matrix in self.weights.items()}
