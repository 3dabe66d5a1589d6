"""`evaluate`: the verdict on any policy, from a log or a simulator."""

from dataclasses import replace
from typing import Any

from basisforge.domains.catalogue import make_simulator
from basisforge.domains.simulator import Simulator
from basisforge.estimation.fitted_value import full_horizon
from basisforge.estimation.holdout import fingerprint, split
from basisforge.estimation.log_interval import log_verdict
from basisforge.estimation.logged_value import logged_interval
from basisforge.estimation.verdict import Verdict, compare, too_few_episodes
from basisforge.foundation.intervals import mean_interval
from basisforge.foundation.processes import one_thread
from basisforge.foundation.seeds import stream
from basisforge.foundation.settings import Probability, checked
from basisforge.logs.remembering import read_log_like
from basisforge.policy.linear import Format1Split, LinearPolicy
from basisforge.policy.matching import matched, opened
from basisforge.policy.protocol import Policy, PolicyLike
from basisforge.simulation.rollouts import simulate
from basisforge.transitions.data import Transitions
from basisforge.transitions.recoding import with_actions


def evaluate(
    policy: PolicyLike,
    log: Any = None,
    against: Any = None,
    gamma: float | None = None,
    *,
    env: Any = None,
    episodes: int = 100,
    seed: int = 0,
    **options: Any,
) -> Verdict:
    found = opened(policy)
    learned = found if isinstance(found, LinearPolicy) else None
    gamma = gamma if gamma is not None else learned.gamma if learned else 0.99
    gamma = checked("gamma", gamma, Probability)
    simulator = make_simulator(gymnasium=env) if isinstance(env, str) else env
    if log is None:
        tests = simulate(found, simulator, episodes, seed)
        measures = {"return": mean_interval(tests.returns), "steps": mean_interval(tests.steps)}
        if (success := simulator.succeeded(tests)) is not None:
            measures["success"] = mean_interval(success).clipped(0, 1)
        return Verdict("cannot_tell", "There is no log to compare with.", simulated=measures)
    columns = found.schema.columns if isinstance(found, Policy) else ()
    data = read_log_like(log, learned.log if learned else None, columns, bool(columns), options)
    if simulator is not None:
        return replace(_simulated(found, data, simulator, gamma, seed), gamma=gamma)
    unseen: Any = data
    if learned and isinstance(record := learned.learned_from, Format1Split):
        if record.fingerprint == fingerprint(data):
            unseen = None if record.seed is None else split(data, record.seed)[1]
    elif learned and record and not isinstance(record, Format1Split):
        seen = record.seen(data, learned.schema)
        unseen = None if seen.all() else data.select(~seen[data.episode])
    return judge(found, unseen, data, seed, gamma)


def judge(
    policy: Any, held_out: Any, whole: Any = None, seed: int = 0, gamma: Any = None
) -> Verdict:
    gamma = policy.gamma if gamma is None else gamma
    if held_out is None:
        return replace(too_few_episodes(), gamma=gamma)
    logs = [held_out, whole or held_out]
    if isinstance(policy, Policy):
        logs = [with_actions(each, policy.schema.actions) for each in logs]
    with one_thread():
        verdict = log_verdict(matched(policy, logs[0].schema), logs[0], logs[1], gamma, seed)
    return replace(verdict, gamma=gamma)


def _simulated(
    policy: Any, log: Transitions, simulator: Simulator, gamma: float, seed: int
) -> Verdict:
    horizon = max(simulator.horizon, full_horizon(log, gamma))
    longer = simulator.over({}).given() | {"horizon": horizon}
    estimate = mean_interval(simulate(policy, type(simulator)(**longer), 100, seed, gamma).values)
    if (logged := logged_interval(log, gamma, stream(seed, "verdict"))) is None:
        return Verdict("cannot_tell", "The log has one episode, too few to compare with.", estimate)
    return compare(estimate, logged, "100 fresh episodes", {"episodes": 100})
