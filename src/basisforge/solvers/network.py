"""Action values from two hidden layers, trained by Adam (Kingma and Ba, 2015)."""

import math
from typing import NamedTuple

import numpy as np

from basisforge.foundation.arrays import Array
from basisforge.foundation.compiled import kernel

UNITS = 128
_BLOCK = 256  # rows, whose layers stay in the cache
_AVERAGING, _WARM_UP = 0.99, 100  # for each update; updates


class Weights(NamedTuple):
    encoder: Array  # (inputs, codes), or empty where the inputs go straight on
    first: Array  # (codes or inputs, units)
    first_bias: Array
    second: Array  # (units, units)
    bias: Array
    last: Array  # (units, actions + 1): each action's advantage, and what they share
    last_bias: Array


class Network:
    """`averaged` follows `weights` slowly (Polyak and Juditsky, 1992), and is steadier."""

    def __init__(self, inputs: int, actions: int, rng: np.random.Generator, codes: int = 0) -> None:
        """With `codes`, the inputs first pass through so many linear features."""
        shapes = [(inputs, codes), (codes or inputs, UNITS), (UNITS,), (UNITS, UNITS), (UNITS,)]
        shapes += [(UNITS, actions + 1), (actions + 1,)]
        ends = np.cumsum([math.prod(shape) for shape in shapes])
        # Rows: the weights, their average, the gradient, and Adam's two moments.
        self._flat, self._updates = np.zeros((5, ends[-1]), np.float32), 0
        self.weights, self.averaged, self._gradient = (
            Weights(*map(np.reshape, np.split(row, ends[:-1]), shapes)) for row in self._flat[:3]
        )
        encoder, first, first_bias, second, *_ = self.weights
        for layer, gain in ((encoder, 1), (first, 2), (second, 1)):
            layer[:] = rng.normal(0, (gain / len(layer)) ** 0.5, layer.shape)
        first_bias[:] = rng.normal(0, 0.5, UNITS)
        self._flat[1] = self._flat[0]
        # A duelling head (Wang and others, 2016).
        self.head = np.vstack([np.eye(actions) - 1 / actions, np.ones(actions)]).astype(np.float32)

    def values(self, inputs: Array, weights: Weights) -> Array:
        blocks = np.array_split(inputs, len(inputs) // _BLOCK + 1)
        last = np.vstack([_hidden(block, weights)[2] @ weights.last for block in blocks])
        return (last + weights.last_bias) @ self.head

    def update(self, inputs: Array, actions: Array, targets: Array, rate: float) -> None:
        """Take one step down the Huber loss of these actions' values."""
        weights, gradient, taken = self.weights, self._gradient, self.head.T[actions]
        codes, lower, upper = _hidden(inputs, weights)
        errors = np.einsum("ij,ij->i", upper @ weights.last + weights.last_bias, taken) - targets
        back = taken * (errors.clip(-1, 1) / len(errors))[:, None]
        np.dot(upper.T, back, gradient.last)
        back.sum(axis=0, out=gradient.last_bias)
        back = (back @ weights.last.T) * (upper > 0)
        np.dot(lower.T, back, gradient.second)
        back.sum(axis=0, out=gradient.bias)
        back = (back @ weights.second.T) * (lower > 0)
        np.dot(codes.T, back, gradient.first)
        back.sum(axis=0, out=gradient.first_bias)
        if weights.encoder.size:
            np.dot(inputs.T, back @ weights.first.T, gradient.encoder)
            # Decay (Loshchilov and Hutter, 2019) drops the inputs that only fitted noise.
            weights.encoder[:] *= np.float32(1 - rate)
        self._updates += 1
        _adam(self._flat, np.float32(rate * min(self._updates / _WARM_UP, 1)))


def _hidden(inputs: Array, weights: Weights) -> tuple[Array, Array, Array]:
    codes = inputs @ weights.encoder if weights.encoder.size else inputs
    lower = codes @ weights.first
    lower += weights.first_bias
    upper = np.maximum(lower, 0, out=lower) @ weights.second
    upper += weights.bias
    return codes, lower, np.maximum(upper, 0, out=upper)


@kernel
def _adam(flat: Array, rate: np.float32) -> None:
    weights, averaged, gradient, mean, square = flat[0], flat[1], flat[2], flat[3], flat[4]
    single, tiny = np.float32, np.float32(1e-20)  # which keeps idle moments from slow subnormals
    for i in range(len(weights)):
        mean[i] += single(0.1) * (gradient[i] - mean[i]) + tiny
        square[i] += single(0.001) * (gradient[i] * gradient[i] - square[i]) + tiny
        weights[i] -= rate * mean[i] / (np.sqrt(square[i]) + single(1e-6))
        averaged[i] += single(1 - _AVERAGING) * (weights[i] - averaged[i])
