"""A policy's verdict, from a log or from a simulator."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from basisforge.domains.catalogue import make_simulator
from basisforge.evaluation.fitted_value import full_horizon, logged_interval
from basisforge.evaluation.holdout import fingerprint, split
from basisforge.evaluation.intervals import mean_interval
from basisforge.evaluation.log_interval import judge
from basisforge.evaluation.rollouts import simulate
from basisforge.evaluation.verdict import Verdict, compare, too_few_episodes
from basisforge.features.dense import DenseFeatures
from basisforge.foundation.compiled import one_thread
from basisforge.foundation.errors import InputError
from basisforge.foundation.seeds import stream
from basisforge.foundation.settings import located
from basisforge.policy.linear import Policy
from basisforge.policy.support import Support
from basisforge.transitions.conforming import conformed
from basisforge.transitions.data import Transitions
from basisforge.transitions.options import format_suffix
from basisforge.transitions.reading import READERS, read_transitions

_SIMULATED_EPISODES = 100


def held_out_verdict(policy: Policy, log: Transitions, seed: int) -> Verdict:
    """Judge a policy on the episodes of its own log that were set aside before it was learned."""
    split_seed, rng = policy.provenance["transitions"].get("split_seed"), stream(seed, "verdict")
    held_out = None if split_seed is None else split(log, split_seed)[1]
    with one_thread():
        if held_out is None:
            return replace(too_few_episodes(), logged=logged_interval(log, policy.gamma, rng))
        return judge(policy, held_out, log, seed)


def simulated_verdict(
    policy: Policy, log: Transitions, env: Mapping[str, Any], seed: int
) -> Verdict:
    """Compare with the log on fresh episodes, which go on past the environment's time limit."""
    horizon = max(make_simulator(**env).horizon, full_horizon(log, policy.gamma))
    longer = make_simulator(**{**env, "horizon": horizon})
    values = simulate(policy, longer, _SIMULATED_EPISODES, seed).values
    if (logged := logged_interval(log, policy.gamma, stream(seed, "verdict"))) is None:
        return Verdict(
            "cannot_tell",
            "The log has one episode, which is too few to compare with.",
            mean_interval(values),
        )
    return compare(
        mean_interval(values),
        logged,
        f"{len(values)} fresh episodes of {env['gymnasium']}",
        {"episodes": len(values)},
    )


def judge_in_environment(policy: Policy, env: str, episodes: int, seed: int) -> dict[str, Any]:
    with located():
        simulator = make_simulator(gymnasium=env)
    tests = simulate(policy, simulator, episodes, seed)
    found = {"return": mean_interval(tests.returns), "steps": mean_interval(tests.steps)}
    if (success := simulator.succeeded(tests)) is not None:
        found["success"] = mean_interval(success).clipped(0, 1)
    return {"simulated": {name: ends._asdict() for name, ends in found.items()}}


def judge_on_log(
    policy: Policy, path: Any, options: Mapping[str, Any], seed: int
) -> dict[str, Any]:
    """A policy's own log is recognised, and then only its episodes that were set aside count."""
    origin = policy.provenance.get("transitions", {})
    log = read_transitions(
        path, **_read_like(policy, origin.get("source", {}), path) | dict(options)
    )
    with located(str(path)):
        own, log = fingerprint(log) == origin.get("fingerprint"), conformed(log, policy.schema)
    policy = _widened(policy, log)
    if not own:
        return judge(policy, log, seed=seed).to_json()
    if "split_seed" not in origin:
        raise InputError("the policy learned from every episode of this log, so it cannot judge it")
    return held_out_verdict(policy, log, seed).to_json()


def _read_like(policy: Policy, source: Mapping[str, Any], path: Any) -> dict[str, Any]:
    """Return the options that give a table's columns the meanings that they had in learning."""
    if READERS.entries.get(format_suffix(path)) != READERS.entries[".csv"]:
        return {}
    labelled = [column.name for column in policy.schema.columns if column.kind == "category"]
    observed = [column.name for column in policy.schema.columns]
    kept = {name: source[name] for name in ("columns", "ends", "gaps") if name in source}
    return kept | {"categorical": labelled, "observations": observed}


def _widened(policy: Policy, log: Transitions) -> Policy:
    """Return the policy for a schema with further actions, which it never takes."""
    known, more = len(policy.weights), ((0, len(log.schema.actions) - len(policy.weights)), (0, 0))
    if not more[0][1]:
        return replace(policy, schema=log.schema)
    support = policy.support or Support(None, np.zeros((known, 0)), np.ones(known), 0.0)
    offset = np.pad(support.offset, more[0], constant_values=-1e9)
    support, features = (
        support._replace(weights=np.pad(support.weights, more), offset=offset),
        policy.features,
    )
    if (
        isinstance(features, DenseFeatures)
        and features.projection is not None
        and len(features.projection) > 1
    ):
        features = features._replace(projection=np.pad(features.projection, (*more, (0, 0))))
    return replace(
        policy,
        schema=log.schema,
        features=features,
        weights=np.pad(policy.weights, more),
        support=support,
    )
