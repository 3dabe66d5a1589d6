"""Recording one episode of an ε-greedy behaviour."""

from typing import NamedTuple

import numpy as np

from basisforge.domains.chance import pick, uniform
from basisforge.domains.simulator import RUNNING, TERMINATED, Dynamics
from basisforge.features.maps import Actor
from basisforge.foundation.arrays import Array
from basisforge.foundation.compiled import kernel
from basisforge.simulation.sarsa import Sarsa


class Tape(NamedTuple):
    """A row for each state of an episode. The last row's step is never taken."""

    states: Array
    legal: Array
    actions: Array
    probabilities: Array
    rewards: Array

    @classmethod
    def blank(cls, steps: int, state: Array, actions: int) -> "Tape":
        rows = steps + 1
        states = np.empty((rows, len(state)), state.dtype)
        legal = np.empty((rows, actions), bool)
        return cls(states, legal, np.empty(rows, np.int64), np.empty(rows), np.empty(rows))


@kernel
def _explore(
    values: Array, legal: Array, epsilon: float, chance: float, best: Array
) -> tuple[int, float]:
    """Return an ε-greedy action, with ties broken at random, and its probability."""
    highest = -np.inf
    for action in range(len(values)):
        if legal[action]:
            highest = max(highest, values[action])
    for action in range(len(values)):
        best[action] = legal[action] and values[action] == highest
    if chance < epsilon:
        action = pick(legal, chance / epsilon)
    else:
        action = pick(best, (chance - epsilon) / (1 - epsilon))
    return action, epsilon / max(legal.sum(), 1) + (1 - epsilon) * best[action] / max(best.sum(), 1)


@kernel
def record_episode(
    dynamics: Dynamics,
    actor: Actor | None,
    sarsa: Sarsa | None,
    epsilon: float,
    seeds: Array,
    limit: int,
    tape: Tape,
    values: Array,
    best: Array,
) -> tuple[int, bool]:
    """Fill the tape; return the steps taken and whether the episode terminated.

    The first seed drives the dynamics and the second the behaviour.
    """
    states, ending, t = tape.states, RUNNING, 0
    dynamics.reset(states[0], seeds[0])
    while True:
        dynamics.legal(states[t], tape.legal[t])
        if actor is not None:
            actor.values(states[t], values)
        action, tape.probabilities[t] = _explore(
            values, tape.legal[t], epsilon, uniform(seeds[1], t), best
        )
        if sarsa is not None and t > 0:
            next_value = 0.0 if ending == TERMINATED else values[action]
            sarsa.learn(states[t - 1], tape.actions[t - 1], tape.rewards[t - 1], next_value)
        if ending != RUNNING or t == limit:
            return t, ending == TERMINATED
        tape.actions[t] = action
        _copy(states[t], states[t + 1])
        tape.rewards[t], ending = dynamics.step(states[t + 1], action, uniform(seeds[0], t))
        t += 1


@kernel
def _copy(source: Array, target: Array) -> None:
    for i in range(len(source)):
        target[i] = source[i]
