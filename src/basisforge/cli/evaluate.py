"""`basisforge evaluate`: a saved policy on another log, or in a simulator."""

from collections.abc import Mapping
from typing import Any

from basisforge.domains.catalogue import make_simulator
from basisforge.evaluation.holdout import fingerprint
from basisforge.evaluation.intervals import mean_interval
from basisforge.evaluation.log_interval import judge
from basisforge.evaluation.own_log import own_log_verdict
from basisforge.evaluation.rollouts import simulate
from basisforge.foundation.errors import InputError
from basisforge.foundation.settings import located
from basisforge.policy.linear import Policy
from basisforge.policy.widening import widened
from basisforge.transitions.conforming import conformed
from basisforge.transitions.options import format_suffix
from basisforge.transitions.reading import READERS, read_transitions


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
    like_its_own = _read_like(policy, origin.get("source", {}), path)
    log = read_transitions(path, **like_its_own | dict(options))
    own = fingerprint(log) == origin.get("fingerprint")
    with located(str(path)):
        log = conformed(log, policy.schema)
    policy = widened(policy, log.schema)
    if not own:
        return judge(policy, log, seed=seed).to_json()
    if "split_seed" not in origin:
        raise InputError("the policy learned from every episode of this log, so it cannot judge it")
    return own_log_verdict(policy, log, None, seed).to_json()


def _read_like(policy: Policy, source: Mapping[str, Any], path: Any) -> dict[str, Any]:
    """Return the options that give a table's columns the meanings that they had in learning."""
    if READERS.entries.get(format_suffix(path)) != READERS.entries[".csv"]:
        return {}
    labelled = [column.name for column in policy.schema.columns if column.kind == "category"]
    observed = [column.name for column in policy.schema.columns]
    kept = {name: source[name] for name in ("columns", "ends", "gaps") if name in source}
    return kept | {"categorical": labelled, "observations": observed}
