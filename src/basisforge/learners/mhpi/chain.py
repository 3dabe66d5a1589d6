"""Metropolis-Hastings: the paper's Algorithm 1."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from basisforge.learners.mhpi.graph import Representation, log_prior
from basisforge.learners.mhpi.moves import Move, Proposal


class Sample(NamedTuple):
    state: Representation  # after this step
    move: int
    accepted: bool


@dataclass(frozen=True)
class Posterior:
    rate: float  # λ
    eta: float
    score: Callable[[Representation], float]

    def log_density(self, state: Representation) -> float:
        """Return the log of equation 2, with the likelihood exp(η V) of equation 3."""
        return self.eta * self.score(state) + log_prior(state, self.rate)


def acceptance(
    posterior: Posterior,
    proposal: Proposal,
    move: Move,
    before: Representation,
    after: Representation,
) -> float:
    gain = posterior.log_density(after) - posterior.log_density(before)
    return math.exp(min(0.0, gain + proposal.log_hastings_ratio(move, before, after)))


def metropolis_hastings(
    posterior: Posterior, proposal: Proposal, rng: Random, state: Representation
) -> Iterator[Sample]:
    """Yield samples without end."""
    while True:
        move, chance, accepted = proposal.draw(state, rng), rng.random(), False
        after = proposal.apply(state, move)
        if after is not None and chance < acceptance(posterior, proposal, move, state, after):
            state, accepted = after, True
        yield Sample(state, move.kind, accepted)
