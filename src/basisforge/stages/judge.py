"""`evaluate`: the verdict on any policy, from a log or a simulator."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, cast

from gymnasium import Env

from basisforge.domains.simulator import Simulator
from basisforge.estimation.gain import LogJudge
from basisforge.estimation.groups import group_verdicts
from basisforge.estimation.holdout import HoldoutPolicies
from basisforge.estimation.simulated import simulated_verdict
from basisforge.estimation.verdict import CardVerdict, Verdict
from basisforge.foundation.errors import InputError, choices
from basisforge.foundation.processes import one_thread
from basisforge.foundation.progress import doing
from basisforge.foundation.settings import Probability, checked
from basisforge.learners.plan import VERDICT_ESTIMATORS, Plan, make_plan
from basisforge.logs.options import MEANING
from basisforge.logs.remembering import read_log_like
from basisforge.planning.sources import environment
from basisforge.policy.card import Card, card_of
from basisforge.policy.card_checks import name_unused_lines
from basisforge.policy.learned import LearnedPolicy
from basisforge.policy.matching import in_own_terms, is_bare, opened
from basisforge.policy.protocol import Function, Policy, PolicyLike
from basisforge.transitions.data import DEFAULT_GAMMA, Transitions, check_transitions
from basisforge.transitions.recoding import with_actions

_EPISODES = 100
_TOLD = (*MEANING, "ignore", "adjust", "future")  # the options that a verdict names


def evaluate(
    policy: PolicyLike,
    log: Any = None,
    against: PolicyLike | None = None,
    gamma: float | None = None,
    *,
    env: str | Simulator | Env[Any, Any] | None = None,
    episodes: int = _EPISODES,
    seed: int = 0,
    estimator: str | None = None,
    **options: Any,
) -> Verdict:
    """Say whether a policy does better than the logged decisions, or than another policy.

    Columns are matched by name, and a policy is judged only by episodes that it did not learn from.

    Args:
        policy: a policy, its file, or a function of one observation by column names.
        log: a path, a pandas or Polars DataFrame, or Transitions.
        against: another policy to compare with, in place of the logged decisions.
        gamma: the discount for each step. By default the policy's own, or else 0.99.
        env: a Gymnasium environment, its id or a simulator, to run the policies in. A log is then
            optional.
        episodes: how many to simulate.
        seed: seeds every random choice.
        estimator: `aipw`, `double-rl` or `checked-model`. By default the plan's for this log.
        options: the log's, over those that the policy remembers of its own log.

    Returns:
        The verdict, with the gain and its 95% interval.

    Example:
        >>> def guideline(patient):
        ...     return "high" if patient["creatinine"] < 1.6 else "low"
        >>> basisforge.evaluate(guideline, "data/clinic.csv", gamma=0.95).verdict
        'better'
        >>> basisforge.evaluate(lambda _: "low", "data/clinic.csv", against=guideline).verdict
        'worse'
    """
    policies = [opened(each) for each in (policy, against) if each is not None]
    simulator = environment(env)
    if policy is None or (log is None and simulator is None):
        raise InputError("give a policy, and a log or an environment to judge it in")
    data = None if log is None else _read(policies, log, options)
    discounts = [
        each.gamma for each in policies if isinstance(each, LearnedPolicy) and each.has_gamma
    ]
    defaults = gamma, *discounts, data and data.gamma, simulator and simulator.gamma, DEFAULT_GAMMA
    gamma = checked("gamma", next(each for each in defaults if each is not None), Probability)
    for card in policies:
        if data and isinstance(card, Card) and card.line_numbers:
            name_unused_lines(card.rebound(data.schema), card.line_numbers, data.observations[:])
    learned = policies[0].provenance if isinstance(policies[0], LearnedPolicy) else {}
    plan = _plan(learned, data, simulator is not None, estimator)
    if data is not None:
        data = _with_their_actions(
            policies, data if data.later is None else data.select(data.later)
        )
    log_judge = None if data is None else LogJudge(data, gamma, seed, _log_estimator(plan, data))
    return verdict_on(policies, log_judge, simulator, plan, gamma, seed, episodes)


def _plan(
    learned: Mapping[str, Any], log: Transitions | None, simulated: bool, estimator: str | None
) -> Plan:
    """Return the plan that a policy was learned by, if this log has the same estimator."""
    if estimator not in (None, *VERDICT_ESTIMATORS):
        raise InputError(
            f"unknown estimator {estimator!r}. {choices(estimator, VERDICT_ESTIMATORS)}"
        )
    if log is None or (simulated and not estimator):
        own = Plan(None, None, "simulation", ["there is a simulator"])
    else:
        asked = learned.get("settings", {}).get("estimator") if "plan" in learned else None
        estimator = estimator or (asked if asked in VERDICT_ESTIMATORS else "auto")
        own = make_plan(log, simulated, estimator=estimator)._replace(teacher=None, scorer=None)
    former = learned.get("plan", {})
    same = former.get("estimator") == own.estimator
    return Plan(*(former[part] for part in Plan._fields)) if same else own


def _log_estimator(plan: Plan, log: Transitions) -> str:
    """Beside a simulator, the log's own value is still estimated."""
    return make_plan(log).estimator if plan.estimator == "simulation" else plan.estimator


def verdict_on(
    policies: Sequence[Policy | Function],
    log_judge: LogJudge | None,
    simulator: Simulator | None,
    plan: Plan,
    gamma: float,
    seed: int,
    episodes: int = _EPISODES,
) -> Verdict:
    """Judge the first policy, against a second if there is one, with its card and its groups."""

    @cache
    def schedule(place: int) -> HoldoutPolicies:
        assert log_judge is not None
        return HoldoutPolicies.of(
            in_own_terms(judged[place], log_judge.whole.schema), log_judge.whole
        )

    def verdict(*places: int) -> Verdict:
        if simulator is not None:
            these = [judged[place] for place in places]
            return simulated_verdict(these, simulator, log_judge, gamma, episodes, seed)
        assert log_judge is not None
        return log_judge.verdict(*map(schedule, places))

    with one_thread(), doing("judging"):
        judged, given = list(policies), range(len(policies))
        found = replace(verdict(*given), plan=plan.to_json())
        if log_judge is not None and (origin := log_judge.whole.log):
            options = {name: x for name, x in origin.options.items() if name in _TOLD and x}
            found = replace(found, options=options)
        if log_judge is not None and log_judge.whole.group is not None:
            groups = group_verdicts(
                list(map(schedule, given)),
                log_judge.whole,
                lambda part: LogJudge(part, gamma, seed, make_plan(part).estimator),
            )
            found = replace(found, groups=list(groups))
        card = card_of(policies[0])
        if card is None or log_judge is None or len(policies) > 1:
            return found
        judged.append(card)
        place = int(card is not judged[0])
        own, gives_up = (verdict(1), verdict(0, 1).gain) if place else (found, None)
        lines = log_judge.lines(cast(Card, schedule(place).final), schedule(place).unseen)
    return replace(
        found, card_verdict=CardVerdict(own.verdict, own.reason, own.gain, gives_up, lines)
    )


def judge(
    policy: PolicyLike,
    held_out: Transitions | None,
    whole: Transitions | None = None,
    seed: int = 0,
) -> Verdict:
    """Judge a policy on the episodes that `split` set aside.

    Args:
        policy: a policy that was learned from the other episodes.
        held_out: those set aside, or None where `split` found too few.
        whole: the log that they come from. It is not needed, since the gain is paired by episode.
        seed: seeds every random choice.

    Returns:
        The verdict, as from `evaluate`.

    Example:
        >>> log = basisforge.read_transitions("data/clinic.csv")
        >>> training, held_out = basisforge.split(log)
        >>> basisforge.judge(basisforge.FixedBasis(gamma=0.95).fit(training), held_out, log).verdict
        'better'
    """
    if held_out is None:
        return Verdict("cannot_tell", "No episodes were set aside, so the policy was not judged.")
    check_transitions(held_out)
    return evaluate(policy, held_out, seed=seed)


def _read(policies: list[Policy | Function], log: Any, options: dict[str, Any]) -> Transitions:
    """A function or a bare card may use any column. Others know which they learned from."""
    known = [each for each in policies if isinstance(each, Policy) and not is_bare(each)]
    origins = [each.log for each in policies if isinstance(each, LearnedPolicy) and each.log]
    columns = [column for each in known for column in each.schema.columns]
    only = len(origins) == len(known) == len(policies)
    data = read_log_like(log, origins[0] if origins else None, columns, only, options)
    if data.log:
        data.log.check()
    return data


def _with_their_actions(policies: list[Policy | Function], log: Transitions) -> Transitions:
    for policy in policies:
        if isinstance(policy, Policy):
            log = with_actions(log, in_own_terms(policy, log.schema).schema.actions)
    return log
