"""The one loop in which a learner collects again as its policy improves."""

from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np

from basisforge.domains.simulator import Simulator
from basisforge.foundation.arrays import Array
from basisforge.foundation.clock import in_time
from basisforge.foundation.progress import progress
from basisforge.policy.learned import LearnedPolicy
from basisforge.policy.protocol import Policy
from basisforge.simulation.collectors import explore, follow
from basisforge.simulation.explorer import are_only_costs
from basisforge.simulation.samples import Samples
from basisforge.transitions.data import Transitions

_EPSILONS = 0.1, 0.02  # in the first round and the last
_RECENT = 5  # episodes, whose length says how many a round needs


class Improver(Protocol):
    collecting: float = 0.85  # the share of a budget that goes on new steps
    needs_rewards: bool = True  # to have a policy. Until the sample shows any, rounds explore.

    def behaviour(self, sample: Transitions, done: float) -> Policy | None:
        """Return the policy to collect with next, or None to go on exploring."""

    def final(self, sample: Transitions) -> LearnedPolicy: ...


class Rounds(NamedTuple):
    number: int
    steps: float  # in all, at most
    episodes: int | None  # in each; by default as many as take its share of the steps


def collect_again(
    improver: Improver,
    sample: Transitions,
    simulator: Simulator,
    rounds: Rounds,
    rng: np.random.Generator,
) -> Transitions:
    """Return the sample with every round's episodes after its own."""
    simulator = simulator.within(rounds.steps)
    meter, sample = (
        simulator.meter,
        replace(sample, probabilities=None) if rounds.number else sample,
    )
    for turn in in_time(progress(range(rounds.number), "collecting again")):
        # Episodes run to their end, so a long one may take the steps of several rounds.
        wanted = min(rounds.steps * (turn + 1) / rounds.number - meter.spent, meter.left)
        if wanted < 1:
            continue
        done = turn / rounds.number if rounds.episodes else meter.spent / rounds.steps
        aimless = are_only_costs(sample.rewards, sample.actions) and not sample.terminated.any()
        waits = improver.needs_rewards and (aimless or is_silent(sample))
        policy = None if waits else improver.behaviour(sample, done)
        if meter.left < 1:
            break
        if policy is None:
            steps = {"steps": _exploring(wanted, sample, meter.left)}
            size = {"episodes": rounds.episodes} if rounds.episodes else steps
            more = explore(simulator, Samples(**size), rng, sample)
        else:
            episodes, room = (
                (rounds.episodes, meter.left)
                if rounds.episodes
                else _size(wanted, sample, simulator.horizon)
            )
            epsilon = float(np.interp(done, (0, 1), _EPSILONS))
            more = follow(policy, simulator.within(room), episodes, simulator.horizon, rng, epsilon)
        sample = sample.joined(more)
    return sample


def _size(wanted: float, sample: Transitions, horizon: int) -> tuple[int, float]:
    """Return a round's episodes and steps. A short round is of whole episodes."""
    episodes = int(wanted / np.bincount(sample.episode)[-_RECENT:].mean())
    long = episodes > _RECENT or wanted >= 2 * horizon
    return (int(wanted), wanted) if long else (max(episodes, 1), np.inf)


def _exploring(wanted: float, sample: Transitions, left: float) -> int:
    """The explorer starts by going through the sample, so it gets at least half as many steps."""
    return int(min(max(wanted, len(sample) / 2), left))


def is_silent(sample: Transitions) -> bool:
    """Say whether nothing in a sample tells one action from another."""
    ends_alike = not sample.terminated.any() or not sample.rewards.any() or sample.longest == 1
    return not np.ptp(sample.rewards) and ends_alike


def learning_curve(sample: Transitions) -> Array:
    """Return the steps so far and the return, for each episode that ran to its end."""
    lengths = np.bincount(sample.episode)
    ended = sample.terminated[lengths.cumsum() - 1] | (lengths == lengths.max())
    return np.column_stack([lengths.cumsum(), sample.returns()])[ended]
