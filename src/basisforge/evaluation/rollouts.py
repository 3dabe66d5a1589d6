"""Running a greedy policy in a simulator."""

import numpy as np

from basisforge.domains.chance import episode_seeds, uniform
from basisforge.domains.simulator import (
    RUNNING,
    TERMINATED,
    Dynamics,
    Episodes,
    Simulator,
    is_compiled,
    loop_for,
)
from basisforge.features.maps import Actor
from basisforge.foundation.arrays import Array
from basisforge.foundation.compiled import kernel
from basisforge.foundation.seeds import stream
from basisforge.policy.greedy import best_action
from basisforge.policy.linear import Policy
from basisforge.policy.support import Guard
from basisforge.transitions.schema import Schema


class Rollouts:
    """Runs policies of one schema, and counts the steps that it has spent."""

    def __init__(self, simulator: Simulator, schema: Schema) -> None:
        self.simulator, self.spent = simulator, 0
        self._dynamics = simulator.connect(schema)
        self._loop = loop_for(self._dynamics, _roll_out)
        self.compiled = is_compiled(self._dynamics)
        actions, state = len(schema.actions), simulator.new_state()
        self._scratch = state, np.empty(actions, bool), np.empty(actions)
        self._no_starts = np.empty((0, len(state)))

    def run(
        self, policy: Policy, seeds: Array, horizon: int | None = None, starts: Array | None = None
    ) -> Episodes:
        """Run an episode for each seed. The first `len(starts)` begin in those states."""
        actor = self.simulator.actor(policy, int(seeds[0]) ^ 1)
        out = np.empty((4, len(seeds)))
        guard = policy.support and policy.support.guard()
        starts = self._no_starts if starts is None else starts
        limit = self.simulator.horizon
        rules = min(horizon or limit, limit), policy.gamma, policy.tolerance
        self.spent += self._loop(
            self._dynamics, actor, guard, seeds, starts, *rules, *self._scratch, out
        )
        return Episodes(out[0], out[1], out[2], out[3] > 0)


def simulate(policy: Policy, simulator: Simulator, episodes: int = 100, seed: int = 0) -> Episodes:
    """Return test episodes. No learner draws from their random stream."""
    seeds = episode_seeds(stream(seed, "test"), episodes)
    return Rollouts(simulator, policy.schema).run(policy, seeds)


@kernel
def _roll_out(
    dynamics: Dynamics,
    actor: Actor,
    guard: Guard | None,
    seeds: Array,
    starts: Array,
    horizon: int,
    gamma: float,
    tolerance: float,
    state: Array,
    legal: Array,
    values: Array,
    out: Array,
) -> int:
    spent = 0
    for episode, seed in enumerate(seeds):
        dynamics.reset(state, seed)
        if episode < len(starts):
            for i in range(len(state)):
                state[i] = starts[episode, i]
        total, value, discount, t, ending = 0.0, 0.0, 1.0, 0, RUNNING
        while ending == RUNNING and t < horizon:
            dynamics.legal(state, legal)
            if guard is not None:
                guard.narrow(state, legal)
            actor.values(state, values)
            action = best_action(values, legal, tolerance)
            reward, ending = dynamics.step(state, action, uniform(seed, t))
            total += reward
            value += discount * reward
            discount *= gamma
            t += 1
        out[0, episode], out[1, episode] = total, value
        out[2, episode], out[3, episode] = t, ending == TERMINATED
        spent += t
    return spent
