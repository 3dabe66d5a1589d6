"""A sample as the encoder sees it: a block of A for each action, and the targets [A′, R]."""

import numpy as np

from basisforge.foundation.arrays import Array
from basisforge.learners.encoder.discovery import Targets
from basisforge.learners.encoder.raw import RawFeatures
from basisforge.learners.encoder.spectrum import Spectrum, truncated_spectrum
from basisforge.transitions.data import Transitions


def block_spectra(
    transitions: Transitions,
    raw: RawFeatures,
    rank: int,
    rng: np.random.Generator,
    pooled: bool = False,
) -> list[Spectrum]:
    """Return each action's truncated decomposition, or one for all of them pooled."""
    spectra = []
    for action in range(1 if pooled else len(transitions.schema.actions)):
        block = raw.block(
            transitions.observations, transitions.state[pooled | (transitions.actions == action)]
        )
        spectra.append(truncated_spectrum(block.cross(block), raw.width, min(rank, raw.width), rng))
    return spectra


def inverse_values(spectrum: Spectrum) -> Array:
    return np.divide(1, spectrum.values, np.zeros(len(spectrum.values)), where=spectrum.values > 0)


def projected_targets(
    transitions: Transitions, raw: RawFeatures, spectra: list[Spectrum], next_actions: Array
) -> Targets:
    """Return U′ [A′, R], where A′ holds each next observation in the block of its next action."""
    data, count, rank = transitions, len(spectra), len(spectra[0].values)
    projected = np.zeros((count, rank, count * raw.width + 1))
    squared_norm = float(data.rewards @ data.rewards)
    for action, spectrum in enumerate(spectra):
        steps = np.flatnonzero(data.actions == action)
        left = raw.block(data.observations, data.state[steps]).times(
            spectrum.directions * inverse_values(spectrum)
        )
        projected[action, :, -1] = data.rewards[steps] @ left
        for following in range(count):
            chosen = (next_actions[steps] == following) & ~data.terminated[steps]
            after = raw.block(data.observations, data.next_state[steps[chosen]])
            columns = slice(following * raw.width, (following + 1) * raw.width)
            projected[action, :, columns] = after.transposed_times(left[chosen]).T
            squared_norm += after.squared_norm()
    return Targets(projected.reshape(count * rank, -1), squared_norm)
