"""The verdict where a simulator can run the policy."""

from dataclasses import asdict, replace

import numpy as np

from basisforge.domains.simulator import Simulator
from basisforge.estimation.gain import LogJudge
from basisforge.estimation.nuisances.models import horizon_of
from basisforge.estimation.verdict import Evidence, Verdict
from basisforge.foundation.intervals import Interval, mean_interval
from basisforge.foundation.settings import Count, checked
from basisforge.policy.matching import in_own_terms
from basisforge.policy.protocol import Function, Policy
from basisforge.simulation.rollouts import simulate
from basisforge.transitions.data import Transitions


def simulated_verdict(
    policies: list[Policy | Function],
    simulator: Simulator,
    log_judge: LogJudge | None,
    gamma: float,
    episodes: int,
    seed: int,
) -> Verdict:
    """Compare with a second policy under the same luck, or else with the log if there is one."""
    episodes = max(checked("episodes", episodes, Count), 2)
    log = log_judge and log_judge.whole
    schema = log.schema if log else simulator.observed_schema()
    own, *others = (in_own_terms(policy, schema) for policy in policies)
    basis = f"{episodes:,} fresh episodes of the simulator"
    if log_judge and log and not others:
        tests = simulate(own, _with_horizon(simulator, log, gamma), episodes, seed, gamma)
        found = _against_log(mean_interval(tests.values), log_judge.logged_value, basis)
    else:
        tests = simulate(own, simulator, episodes, seed, gamma)
        estimate = mean_interval(tests.values)
        found = Verdict("cannot_tell", "There is nothing to compare it with.", estimate=estimate)
        for other in others:
            theirs = simulate(other, simulator, episodes, seed, gamma).values
            gain, rival = mean_interval(tests.values - theirs), mean_interval(theirs)
            found = replace(
                Verdict.of(gain, estimate, rival, "the other policy", basis), against=rival
            )
        measures = {"return": mean_interval(tests.returns), "steps": mean_interval(tests.steps)}
        if (success := simulator.succeeded(tests)) is not None:
            measures["success"] = mean_interval(success).clipped(0, 1)
        found = replace(found, simulated=measures)
    return replace(found, gamma=gamma, evidence=asdict(Evidence(episodes, method="simulation")))


def _with_horizon(simulator: Simulator, log: Transitions, gamma: float) -> Simulator:
    """A value goes on past a time limit. Undiscounted, it stops where the log's episodes do."""
    if gamma == 1 and not log.truncated.any():
        return simulator
    options = {name: getattr(simulator, name) for name in simulator.model_fields_set}
    return type(simulator)(**options | {"horizon": horizon_of(log, gamma)})


def _against_log(estimate: Interval, logged: Interval | None, basis: str) -> Verdict:
    if logged is None:
        reason = "The log has one episode, which is too few to compare with."
        return Verdict("cannot_tell", reason, estimate=estimate)
    gain = estimate.value - logged.value
    half = float(np.hypot(estimate.high - estimate.value, logged.high - logged.value))
    interval = Interval(gain, gain - half, gain + half)
    return replace(
        Verdict.of(interval, estimate, logged, "the logged decisions", basis), logged=logged
    )
