"""Metropolis-Hastings: the paper's Algorithm 1, over sets of rules or over cards."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from random import Random
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

State = TypeVar("State")


class Sample(NamedTuple, Generic[State]):
    state: State  # after this step
    move: int
    accepted: bool


@dataclass(frozen=True)
class Posterior(Generic[State]):
    rate: float  # λ
    eta: float
    score: Callable[[State], float]
    log_prior: Callable[[State, float], float]

    def log_density(self, state: State) -> float:
        """Return the log of equation 2, with the likelihood exp(η V) of equation 3."""
        return self.eta * self.score(state) + self.log_prior(state, self.rate)


class Proposer(Protocol[State]):
    def draw(self, state: State, rng: Random) -> Any:
        """Return a move, which has a `kind`."""

    def apply(self, state: State, move: Any) -> State | None:
        """Return the state after a move, or None for a move that counts as a rejection."""

    def log_hastings_ratio(self, move: Any, before: State, after: State) -> float:
        """Return log T(before | after) - log T(after | before)."""


def acceptance(
    posterior: Posterior[State], proposal: Proposer[State], move: Any, before: State, after: State
) -> float:
    gain = posterior.log_density(after) - posterior.log_density(before)
    return math.exp(min(0.0, gain + proposal.log_hastings_ratio(move, before, after)))


def metropolis_hastings(
    posterior: Posterior[State], proposal: Proposer[State], rng: Random, state: State
) -> Iterator[Sample[State]]:
    """Yield samples without end."""
    while True:
        move, chance, accepted = proposal.draw(state, rng), rng.random(), False
        after = proposal.apply(state, move)
        if after is not None and chance < acceptance(posterior, proposal, move, state, after):
            state, accepted = after, True
        yield Sample(state, move.kind, accepted)
