"""The verdict on a policy against the log that it was learned from."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from basisforge.domains.catalogue import make_simulator
from basisforge.evaluation.fitted_value import full_horizon
from basisforge.evaluation.holdout import split
from basisforge.evaluation.intervals import mean_interval
from basisforge.evaluation.log_interval import judge
from basisforge.evaluation.logged_value import logged_interval
from basisforge.evaluation.rollouts import simulate
from basisforge.evaluation.verdict import Verdict, compare, too_few_episodes
from basisforge.foundation.processes import one_thread
from basisforge.foundation.seeds import stream
from basisforge.policy.linear import Policy
from basisforge.transitions.data import Transitions

_SIMULATED_EPISODES = 100


def own_log_verdict(
    policy: Policy, log: Transitions, env: Mapping[str, Any] | None, seed: int
) -> Verdict:
    """Judge in the environment if there is one, and else on the episodes that were set aside."""
    if env:
        return _simulated_verdict(policy, log, env, seed)
    split_seed = policy.provenance["transitions"].get("split_seed")
    held_out = None if split_seed is None else split(log, split_seed)[1]
    with one_thread():
        if held_out is not None:
            return judge(policy, held_out, log, seed)
        logged = logged_interval(log, policy.gamma, stream(seed, "verdict"))
    return replace(too_few_episodes(), logged=logged)


def _simulated_verdict(
    policy: Policy, log: Transitions, env: Mapping[str, Any], seed: int
) -> Verdict:
    """Compare with the log on fresh episodes, which go on past the environment's time limit."""
    horizon = max(make_simulator(**env).horizon, full_horizon(log, policy.gamma))
    longer = make_simulator(**{**env, "horizon": horizon})
    estimate = mean_interval(simulate(policy, longer, _SIMULATED_EPISODES, seed).values)
    if (logged := logged_interval(log, policy.gamma, stream(seed, "verdict"))) is None:
        reason = "The log has one episode, which is too few to compare with."
        return Verdict("cannot_tell", reason, estimate)
    basis = f"{_SIMULATED_EPISODES} fresh episodes of {env['gymnasium']}"
    return compare(estimate, logged, basis, {"episodes": _SIMULATED_EPISODES})
