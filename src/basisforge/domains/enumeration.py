"""The exact model of a finite domain, found by running its own step function."""

import numpy as np
from scipy import sparse

from basisforge.domains.simulator import TERMINATED, Simulator
from basisforge.foundation.arrays import Array
from basisforge.foundation.errors import InputError
from basisforge.solvers.dynamic_programming import FiniteModel

MAX_STATES = 100_000


def finite_model(simulator: Simulator) -> FiniteModel:
    """Return the model over every state that can be reached."""
    edges = simulator.chance_edges()
    if edges is None:
        raise InputError(f"{type(simulator).__name__} is not a finite domain")
    edges = np.unique(edges)
    chances = list(zip((edges[:-1] + edges[1:]) / 2, np.diff(edges), strict=True))
    dynamics = simulator.dynamics()
    actions = len(simulator.state_schema().actions)
    starts, start = simulator.start_states()
    states = list(starts)
    numbers = {state.tobytes(): i for i, state in enumerate(starts)}
    legal, rewards, moves = [], [], []

    def number(state: Array) -> int:
        if state.tobytes() not in numbers:
            if len(states) == MAX_STATES:
                raise InputError(f"the domain has more than {MAX_STATES:,} states to enumerate")
            numbers[state.tobytes()] = len(states)
            states.append(state)
        return numbers[state.tobytes()]

    for place, state in enumerate(states):  # grows as states are found
        legal.append(np.zeros(actions, bool))
        rewards.append(np.zeros(actions))
        dynamics.legal(state, legal[-1])
        for action in np.flatnonzero(legal[-1]).tolist():
            for chance, share in chances:
                reward, ending = dynamics.step(after := state.copy(), action, chance)
                rewards[-1][action] += share * reward
                if ending != TERMINATED:
                    moves.append((share, place * actions + action, number(after)))
    shares, sources, targets = zip(*moves, strict=True) if moves else ((), (), ())
    matrix = sparse.csr_array((shares, (sources, targets)), (len(states) * actions, len(states)))
    start = np.pad(start, (0, len(states) - len(start)))
    return FiniteModel(np.array(states), start, np.array(legal), np.array(rewards), matrix)
