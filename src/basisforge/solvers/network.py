"""Action values from two hidden layers, trained by Adam (Kingma and Ba, 2015)."""

import math
from typing import NamedTuple

import numpy as np

from basisforge.foundation.arrays import Array
from basisforge.foundation.compiled import kernel

UNITS = 128
_AVERAGING, _WARM_UP = 0.99, 100  # for each update; updates


class Weights(NamedTuple):
    first: Array  # (inputs, units). One input is a constant.
    second: Array  # (units, units)
    bias: Array
    last: Array  # (units, actions + 1): each action's advantage, and what they share
    last_bias: Array


class Network:
    """`averaged` follows `weights` slowly (Polyak and Juditsky, 1992), and is steadier."""

    def __init__(self, inputs: int, actions: int, rng: np.random.Generator) -> None:
        shapes = [(inputs, UNITS), (UNITS, UNITS), (UNITS,), (UNITS, actions + 1), (actions + 1,)]
        ends = np.cumsum([math.prod(shape) for shape in shapes])
        # Rows: the weights, their average, the gradient, and Adam's two moments.
        self._flat, self._updates = np.zeros((5, ends[-1]), np.float32), 0
        self.weights, self.averaged, self._gradient = (
            Weights(*map(np.reshape, np.split(row, ends[:-1]), shapes)) for row in self._flat[:3]
        )
        self.weights.first[:] = rng.normal(0, (2 / inputs) ** 0.5, shapes[0])
        self.weights.second[:] = rng.normal(0, UNITS**-0.5, shapes[1])
        self._flat[1] = self._flat[0]
        # A duelling head (Wang and others, 2016).
        self.head = np.vstack([np.eye(actions) - 1 / actions, np.ones(actions)]).astype(np.float32)

    def values(self, inputs: Array, weights: Weights) -> Array:
        return (_hidden(inputs, weights)[1] @ weights.last + weights.last_bias) @ self.head

    def update(self, inputs: Array, actions: Array, targets: Array, rate: float) -> None:
        """Take one step down the Huber loss of these actions' values."""
        weights, gradient, taken = self.weights, self._gradient, self.head.T[actions]
        lower, upper = _hidden(inputs, weights)
        errors = np.einsum("ij,ij->i", upper @ weights.last + weights.last_bias, taken) - targets
        back = taken * (errors.clip(-1, 1) / len(errors))[:, None]
        np.dot(upper.T, back, gradient.last)
        back.sum(axis=0, out=gradient.last_bias)
        back = (back @ weights.last.T) * (upper > 0)
        np.dot(lower.T, back, gradient.second)
        back.sum(axis=0, out=gradient.bias)
        np.dot(inputs.T, (back @ weights.second.T) * (lower > 0), gradient.first)
        self._updates += 1
        _adam(self._flat, np.float32(rate * min(self._updates / _WARM_UP, 1)))


def _hidden(inputs: Array, weights: Weights) -> tuple[Array, Array]:
    lower = inputs @ weights.first
    upper = np.maximum(lower, 0, out=lower) @ weights.second
    upper += weights.bias
    return lower, np.maximum(upper, 0, out=upper)


@kernel
def _adam(flat: Array, rate: np.float32) -> None:
    weights, averaged, gradient, mean, square = flat[0], flat[1], flat[2], flat[3], flat[4]
    single, tiny = np.float32, np.float32(1e-20)  # which keeps idle moments from slow subnormals
    for i in range(len(weights)):
        mean[i] += single(0.1) * (gradient[i] - mean[i]) + tiny
        square[i] += single(0.001) * (gradient[i] * gradient[i] - square[i]) + tiny
        weights[i] -= rate * mean[i] / (np.sqrt(square[i]) + single(1e-6))
        averaged[i] += single(1 - _AVERAGING) * (weights[i] - averaged[i])
