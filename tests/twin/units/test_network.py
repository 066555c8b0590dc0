import numpy as np
import pytest

from fastsimi.kernels.models.dense import run_layers
from fastsimi.twin.units.network import Architecture, Network
from fastsimi.twin.units.optimiser import Optimiser, orthogonalised

SMALL = Architecture(inputs=32, summary=3, width=16, outputs=16, delays=(1, 4))


def plain_forward(weights, inputs, summary, architecture=SMALL):
    state = inputs @ weights["input"] + summary @ weights["summary"]
    for i, delay in enumerate(architecture.delays):
        padded = np.pad(state, ((delay, delay), (0, 0)))
        taps = np.hstack([padded[: len(state)], state, padded[2 * delay :]])
        bias = state.mean(axis=0) @ weights[f"context{i}"] + weights[f"bias{i}"]
        state = state + np.maximum(taps @ weights[f"taps{i}"] + bias, 0) @ weights[f"mix{i}"]
    return state @ weights["output"] + weights["bias"], state


@pytest.mark.parametrize("steps", [1, 4, 5, 23])
def test_outputs_and_gradients_agree_with_plain_numpy_and_finite_differences(steps):
    rng = np.random.default_rng(steps)

    def draw(*shape):
        return rng.standard_normal(shape, np.float32)

    weights = {name: 0.2 * draw(*shape) for name, shape in SMALL.shapes().items()}
    inputs, summary, by_output, by_state = draw(steps, 32), draw(1, 3), *draw(2, steps, 16)
    network = Network(SMALL, weights)
    run = run_layers(network.layers, inputs, summary)
    np.testing.assert_allclose(run[-1], plain_forward(weights, inputs, summary)[0], atol=1e-4)

    def loss(values):
        outputs, state = plain_forward(values, values["inputs"], summary)
        return (outputs * by_output).sum() + (state * by_state).sum()

    gradients = network.no_gradients()
    by_first = network.backward((inputs, summary), run, gradients, by_output, by_state)
    values = {name: w.astype(float) for name, w in (weights | {"inputs": inputs}).items()}
    for name, gradient in (gradients | {"inputs": network.by_inputs(by_first)}).items():
        nudge = rng.standard_normal(gradient.shape)
        change = (loss(values | {name: values[name] + 1e-7 * nudge}) - loss(values)) / 1e-7
        assert (gradient * nudge).sum() == pytest.approx(change, rel=1e-3, abs=1e-3), name


def test_orthogonalising_evens_out_the_singular_values():
    matrix = np.random.default_rng(0).standard_normal((48, 16)) * np.geomspace(0.05, 1, 16)
    values = np.linalg.svd(orthogonalised(matrix.astype(np.float32)), compute_uv=False)
    assert 0.6 < values.min() <= values.max() < 1.3


def test_the_optimiser_learns_a_delayed_rectifier():
    rng = np.random.default_rng(0)
    network = Network.random(SMALL, rng)
    optimiser = Optimiser(network)
    for step in range(400):
        inputs = rng.standard_normal((200, 32), np.float32)
        target = np.maximum(np.pad(inputs[:-4, :1], ((4, 0), (0, 0))), 0)
        given = inputs, np.zeros((1, 3), np.float32)
        run = run_layers(network.layers, *given)
        error = run[-1] - target
        network.backward(given, run, gradients := network.no_gradients(), error)
        network = optimiser.step(network, gradients, 0.03 * (1 - step / 400))
    assert np.mean(error**2) < 0.05 * target.var()
