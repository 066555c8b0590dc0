"""Gradient descent: orthogonalised momentum (Muon) for the hidden layers, Adam for the rest.

On networks this small, Muon needs far fewer steps than Adam alone.
"""

import numpy as np

from ...kernels.runtime.arrays import Floats
from .network import Network, Weights, product

_ORTHOGONALISED = ("input", "taps", "mix")
_MOMENTUM = 0.9
_POWER_MEMORY = 0.99
_DECAY = 0.25  # With less, long training learns its few talkers and grows worse on others.


class Optimiser:
    def __init__(self, network: Network) -> None:
        self._steps = 0
        self._momenta = {name: np.zeros_like(w) for name, w in network.weights.items()}
        self._powers = {name: np.zeros_like(w) for name, w in network.weights.items()}

    def step(self, network: Network, gradients: Weights, rate: float) -> Network:
        """The network after one step, in which a typical weight moves by a fifth of `rate`."""
        self._steps += 1
        weights = {
            name: weight * (1 - rate * _DECAY) - rate * self._direction(name, gradients[name])
            for name, weight in network.weights.items()
        }
        return Network(network.architecture, weights)

    def _direction(self, name: str, gradient: Floats) -> Floats:
        momentum, power = self._momenta[name], self._powers[name]
        momentum += (1 - _MOMENTUM) * (gradient - momentum)
        if name.startswith(_ORTHOGONALISED):
            ahead = momentum + (1 - _MOMENTUM) * (gradient - momentum)
            return orthogonalised(ahead) * np.float32(0.2 * max(gradient.shape) ** 0.5)
        power += (1 - _POWER_MEMORY) * (gradient * gradient - power)
        spread = np.sqrt(power / (1 - _POWER_MEMORY**self._steps)) + 1e-8
        return np.asarray(0.4 * momentum / spread, np.float32)


def orthogonalised(matrix: Floats) -> Floats:
    """A tall `matrix` with its singular values brought near 1, by Newton-Schulz iterations."""
    x: Floats = matrix / np.float32(np.sqrt(np.square(matrix).sum()) + 1e-12)
    for _ in range(5):
        gram = product(x, x, transposed=True)
        x = 3.4445 * x + product(x, 2.0315 * product(gram, gram) - 4.775 * gram)
    return x
