"""Running a greedy policy in a simulator."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import Env

from basisforge.domains.catalogue import as_simulator
from basisforge.domains.chance import episode_seeds, uniform
from basisforge.domains.meter import OutOfSteps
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
from basisforge.foundation.settings import Count, Probability, checked
from basisforge.policy.greedy import best_action
from basisforge.policy.learned import LearnedPolicy
from basisforge.policy.matching import in_own_terms
from basisforge.policy.protocol import Policy, PolicyLike
from basisforge.policy.support import Guard
from basisforge.transitions.schema import Schema


class Rollouts:
    """Runs policies of one schema, and counts the steps that it has spent."""

    def __init__(self, simulator: Simulator, schema: Schema, gamma: float = 1.0) -> None:
        self.simulator, self.spent, self._gamma = simulator, 0, float(gamma)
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
        seed, out = int(seeds[0]) ^ 1, np.empty((4, len(seeds)))
        dynamics = self._dynamics
        if isinstance(policy, LearnedPolicy):
            loop, actor = self._loop, self.simulator.actor(policy, seed)
            guard, tolerance = policy.support and policy.support.guard(), policy.tolerance
        else:
            loop, guard, tolerance = _roll_out.py_func, None, 0.0  # type: ignore[attr-defined]
            mask, rng = self._scratch[1].copy(), np.random.default_rng(seed)
            actor = dynamics = Asking(policy, self.simulator, dynamics, mask, rng)
        starts = self._no_starts if starts is None else starts
        limit = self.simulator.horizon
        rules = min(horizon or limit, limit), self._gamma, tolerance
        meter = self.simulator.meter
        room = meter.granted(len(seeds) * rules[0])
        steps, whole = loop(
            dynamics, actor, guard, seeds, starts, room, *rules, *self._scratch, out
        )
        self.spent += steps
        meter.spend(steps)
        if not whole:
            raise OutOfSteps
        return Episodes(out[0], out[1], out[2], out[3] > 0)


@dataclass
class Asking:
    """The actor of a policy that is not compiled, which also passes on the dynamics' calls.

    The action that it chooses has the value 1.
    """

    policy: Policy
    simulator: Simulator
    dynamics: Dynamics
    mask: Array  # the latest that the dynamics gave
    rng: np.random.Generator

    def reset(self, state: Array, seed: int) -> None:
        self.dynamics.reset(state, seed)

    def legal(self, state: Array, mask: Array) -> None:
        self.dynamics.legal(state, mask)
        self.mask[:] = mask | ~mask.any()  # at an episode's end nothing may be legal

    def step(self, state: Array, action: int, chance: float) -> tuple[float, int]:
        return self.dynamics.step(state, action, chance)

    def values(self, observation: Array, out: Array) -> None:
        seen: Any = observation[None]
        if self.policy.schema.image:
            seen = self.simulator.observe(seen, self.rng)
        out[:] = 0
        out[self.policy.choose(seen, self.mask[None])[0]] = 1


def simulate(
    policy: PolicyLike,
    simulator: Simulator | Env[Any, Any],
    episodes: int = 100,
    seed: int = 0,
    gamma: float | None = None,
) -> Episodes:
    """Run test episodes, from a random stream that no learner draws from.

    Args:
        policy: a policy, its file, or a function of one observation by column names.
        simulator: from `make_simulator`, or a Gymnasium environment.
        episodes: how many to run.
        seed: policies that are given the same one meet the same luck.
        gamma: the discount of `values`. By default the policy's own, or else the simulator's.

    Returns:
        Arrays `returns`, `values`, `steps` and `terminated`, with an entry for each episode.

    Example:
        >>> cart = basisforge.make_simulator(gymnasium="CartPole-v1")
        >>> rule = lambda seen: int(seen["observation_2"] + seen["observation_3"] > 0)
        >>> bool(basisforge.simulate(rule, cart, episodes=5).returns.mean() > 200)
        True
    """
    simulator = as_simulator(simulator).for_tests()
    checked("episodes", episodes, Count)
    found = in_own_terms(policy, simulator.observed_schema())
    if gamma is None:
        gamma = found.gamma if isinstance(found, LearnedPolicy) else simulator.gamma
    seeds = episode_seeds(stream(seed, "test"), episodes)
    return Rollouts(simulator, found.schema, checked("gamma", gamma, Probability)).run(found, seeds)


@kernel
def _roll_out(
    dynamics: Dynamics,
    actor: Actor,
    guard: Guard | None,
    seeds: Array,
    starts: Array,
    room: int,
    horizon: int,
    gamma: float,
    tolerance: float,
    state: Array,
    legal: Array,
    values: Array,
    out: Array,
) -> tuple[int, bool]:
    """Return the steps taken, and whether there was `room` for every episode to end."""
    spent = 0
    for episode, seed in enumerate(seeds):
        dynamics.reset(state, seed)
        if episode < len(starts):
            for i in range(len(state)):
                state[i] = starts[episode, i]
        total, value, discount, t, ending = 0.0, 0.0, 1.0, 0, RUNNING
        while ending == RUNNING and t < horizon:
            if spent + t == room:
                return room, False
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
    return spent, True
