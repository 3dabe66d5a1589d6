"""The doubly robust estimate for a log whose dynamics are deterministic.

Its values are rollouts in a model fitted to half of the episodes. Wherever those rollouts go, the
nearest steps of the other half are replayed in the model, and the difference that their true
outcomes make to the value corrects the estimate. From where a rollout has no such step near it,
the value is only known to lie between the worst and the best that the rewards allow.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from basisforge.domains.chance import episode_seeds, uniform
from basisforge.domains.learned import LearnedDynamics
from basisforge.domains.simulator import RUNNING
from basisforge.estimation.assessment import Assessment
from basisforge.estimation.model_fitting import ModelFit, readable_steps
from basisforge.estimation.nuisances.models import LEAST_PROPENSITY, Nuisances
from basisforge.features.layers import apply_layer
from basisforge.foundation.arrays import Array
from basisforge.foundation.compiled import kernel
from basisforge.policy.protocol import Policy
from basisforge.solvers.problem import return_bounds

_STARTS, _CHECKS, _LONGEST = 40, 2_000, 5_000


class _Paths(NamedTuple):
    """An entry for each step of some rollouts, in order of time."""

    rollout: Array
    time: Array
    states: Array
    actions: Array
    rewards: Array  # discounted


class CheckedModel:
    method = "a model of the dynamics, corrected by held-out steps"

    def __init__(self, nuisances: Nuisances, behaviour: Assessment) -> None:
        self.behaviour = behaviour
        self._halves = nuisances.data.folds(2, nuisances.stream("halves"))[
            nuisances.data.first_steps
        ]
        self._models = [_Model(nuisances, self._halves == half) for half in (0, 1)]

    def assess(self, policy: Policy, episodes: Array, usable: Array) -> Assessment:
        """Return the estimate from the flagged episodes. The others' terms mean nothing."""
        halves = [
            (model, episodes & (self._halves == half)) for half, model in enumerate(self._models)
        ]
        return Assessment.of_parts([(m.assess(policy, own), own) for m, own in halves if own.any()])

    def extra_standard_error_of(self, weights: Array) -> float:
        """Under deterministic dynamics, no step has a rare outcome."""
        return 0.0


class _Model:
    """A model, and the held-out steps that check it."""

    def __init__(self, nuisances: Nuisances, held_out: Array) -> None:
        self._nuisances, data = nuisances, nuisances.recorded
        fit = ModelFit(
            data.select(~held_out[data.episode]).followed(),
            nuisances.gamma,
            nuisances.stream("model"),
        )
        self._dynamics = fit.dynamics()._replace(outside=np.nan)
        self._inputs, self._horizon = fit.inputs, min(nuisances.horizon, _LONGEST)
        self._points = apply_layer(fit.inputs, data.observations[data.state])
        self._anywhere = KDTree(self._points)
        self._held_out = held_out[data.episode]
        self._readable = readable_steps(data, fit.inputs, fit.moving) & ~nuisances.censored
        fitted = ~self._held_out & self._readable
        # Near is as near as every step of the fitted half is to a held-out one.
        self._near = self._nearest(self._held_out, self._points[fitted], data.actions[fitted])[0]
        self._near = self._near[np.isfinite(self._near)].max(initial=0)

    def assess(self, policy: Policy, episodes: Array) -> Assessment:
        nuisances, data = self._nuisances, self._nuisances.recorded
        self._rng = rng = nuisances.stream("check")  # every policy meets the same luck
        started = rng.permutation(np.flatnonzero(episodes))[:_STARTS]
        # Rollouts from anywhere in the log show what the states around the policy's own are worth.
        origins = np.r_[data.first_steps[started], rng.choice(len(data), _STARTS)]
        steps = np.flatnonzero(self._readable)  # the next of which stands in for any other
        origins = steps[steps.searchsorted(origins).clip(max=len(steps) - 1)]
        every = self._roll_out(policy, data.observations[data.state[origins]])
        paths = _Paths(*(part[every.rollout < len(started)] for part in every))
        values, points = (
            np.bincount(paths.rollout, paths.rewards),
            apply_layer(self._inputs, paths.states),
        )
        # Each started episode stands for several, if not all were started.
        terms = values.mean() * episodes
        terms[started] += (values - values.mean()) * episodes.sum() / len(started)
        closest = data.state[self._anywhere.query(points)[1]]
        leaves = self._nearest(self._held_out, points, paths.actions)[0] > self._near
        leaves |= nuisances.propensities[closest, paths.actions] < LEAST_PROPENSITY
        leaves |= (paths.time == self._horizon - 1) & (nuisances.gamma < 1)
        exits = np.full(len(started), np.inf)
        np.minimum.at(exits, paths.rollout[leaves], paths.time[leaves])
        checked, last = paths.time < exits[paths.rollout], paths.time == exits[paths.rollout]
        visits = nuisances.gamma**paths.time / len(started)
        weights = self._corrections(
            self._value_function(every), paths, points, visits * checked, episodes, terms
        )
        worst, best = np.multiply(return_bounds(data, nuisances.gamma), visits[last].sum())
        beyond = paths.rewards[~checked].sum() / len(started)
        unsupported = np.bincount(closest[last], visits[last], len(data.observations))
        return Assessment(
            terms, weights, unsupported, max(beyond - worst, 0), max(best - beyond, 0)
        )

    def _corrections(
        self,
        value: Callable[[Array, Array], Array],
        paths: _Paths,
        points: Array,
        visits: Array,
        episodes: Array,
        terms: Array,
    ) -> Array:
        """Add the held-out steps' TD errors to their episodes' terms, and return their weights."""
        data, rng = self._nuisances.recorded, self._rng
        drawn = (
            rng.choice(len(visits), _CHECKS, p=visits / visits.sum())
            if visits.any()
            else np.zeros(0, int)
        )
        distances, steps = self._nearest(
            episodes[data.episode], points[drawn], paths.actions[drawn]
        )
        if not len(steps := steps[found := np.isfinite(distances)]):
            return np.zeros(len(data))
        states, rewards = data.observations[data.state[steps]], np.zeros(len(steps))
        going, times = np.ones(len(steps), bool), paths.time[drawn][found] + 1
        seeds = episode_seeds(rng, len(steps))
        _advance(self._dynamics, states, data.actions[steps], seeds, 0, rewards, going)
        true = value(data.observations[data.next_state[steps]], times) * ~data.terminated[steps]
        errors = (
            data.rewards[steps]
            - rewards
            + self._nuisances.gamma * (true - value(states, times) * going)
        )
        weight = visits.sum() / len(steps)
        np.add.at(terms, data.episode[steps], episodes.sum() * weight * errors)
        return weight * np.bincount(steps, minlength=len(data))

    def _value_function(self, paths: _Paths) -> Callable[[Array, Array], Array]:
        """Smooth the rollouts' returns, on which a slight push may have a large, random effect."""
        from sklearn.ensemble import ExtraTreesRegressor

        gamma, rng = self._nuisances.gamma, self._rng
        rewards = np.zeros((paths.rollout.max() + 1, paths.time.max() + 1))
        rewards[paths.rollout, paths.time] = paths.rewards
        returns_to_go = rewards[:, ::-1].cumsum(axis=1)[:, ::-1][paths.rollout, paths.time]
        # Late in a rollout, too much of a discounted value lies past its end.
        early = np.flatnonzero((gamma == 1) | (paths.time <= self._horizon // 3))
        rows = rng.permutation(early)[:_CHECKS]

        def inputs(states: Array, times: Array) -> Array:
            return np.column_stack([apply_layer(self._inputs, states), times * (gamma == 1)])

        forest = ExtraTreesRegressor(20, min_samples_leaf=5, random_state=int(rng.integers(2**32)))
        forest.fit(
            inputs(paths.states[rows], paths.time[rows]),
            returns_to_go[rows] / gamma ** paths.time[rows],
        )
        return lambda states, times: forest.predict(inputs(states, times))

    def _nearest(self, among: Array, points: Array, actions: Array) -> tuple[Array, Array]:
        """Return the distance to the nearest flagged step with each point's action, and which."""
        distances, steps = np.full(len(points), np.inf), np.zeros(len(points), int)
        among = among & self._readable
        for action in np.unique(actions):
            if len(own := np.flatnonzero(among & (self._nuisances.recorded.actions == action))):
                rows = actions == action
                distances[rows], found = KDTree(self._points[own]).query(points[rows])
                steps[rows] = own[found]
        return distances, steps

    def _roll_out(self, policy: Policy, states: Array) -> _Paths:
        """Advance every rollout at once, so that any policy is asked only once for each time."""
        seeds, alive, parts = (
            episode_seeds(self._rng, len(states)),
            np.arange(len(states)),
            [],
        )
        for time in range(self._horizon):
            if not len(alive):
                break
            actions, before = policy.choose(states), states.copy()
            rewards, going = np.empty(len(alive)), np.ones(len(alive), bool)
            _advance(self._dynamics, states, actions, seeds[alive], time, rewards, going)
            rewards *= self._nuisances.gamma**time
            parts.append((alive, np.full(len(alive), time), before, actions, rewards))
            alive, states = alive[going], states[going]
        return _Paths(*map(np.concatenate, zip(*parts, strict=True)))


@kernel
def _advance(
    dynamics: LearnedDynamics,
    states: Array,
    actions: Array,
    seeds: Array,
    time: int,
    rewards: Array,
    going: Array,
) -> None:
    for i in range(len(states)):
        rewards[i], ending = dynamics.step(states[i], actions[i], uniform(seeds[i], time))
        going[i] &= ending == RUNNING
