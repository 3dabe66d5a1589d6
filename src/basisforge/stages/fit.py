"""`fit`: the four stages on one log, in one process."""

import json
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import Env

from basisforge.domains.simulator import Simulator
from basisforge.estimation.gain import LogJudge
from basisforge.estimation.holdout import placed_in
from basisforge.estimation.nuisances.models import MOST_STEPS
from basisforge.estimation.verdict import Verdict
from basisforge.foundation.arrays import Array
from basisforge.foundation.clock import now, seconds_left, time_for, time_limit
from basisforge.foundation.errors import InputError
from basisforge.foundation.owned_folder import OwnedFolder
from basisforge.foundation.progress import doing
from basisforge.foundation.seeds import stream
from basisforge.foundation.settings import Count, checked
from basisforge.learners.base import Learner
from basisforge.learners.catalogue import LEARNERS
from basisforge.planning.sources import environment
from basisforge.policy.card import card_of
from basisforge.policy.card_file import card_text
from basisforge.policy.export import export_source
from basisforge.policy.learned import LearnedPolicy
from basisforge.report.log_summary import log_summary
from basisforge.stages.collect import read_checked
from basisforge.stages.judge import evaluate, verdict_on
from basisforge.stages.learn import learn_from_log
from basisforge.transitions.data import Transitions

FILES = ("policy.h5", "policy.py", "card.txt", "summary.json", "report.html")
_LEAST_STEPS, _PARTS = 10_000, 100


@dataclass(frozen=True, repr=False)
class FitResult:
    """What `fit` found: the `policy`, its `verdict`, and the `summary` that the report shows.

    Example:
        >>> result = basisforge.fit("data/clinic.csv", gamma=0.95, learner="lspi")
        >>> result.save("clinic")
        >>> result.summary["verdict"]
        'better'
    """

    policy: LearnedPolicy
    verdict: Verdict
    summary: dict[str, Any]

    def __repr__(self) -> str:
        return f"{self.policy!r}\nVerdict: {self.verdict.verdict}. {self.verdict.reason}"

    def save(self, folder: str | PathLike[str]) -> None:
        """Write what `basisforge fit` writes. Only our own files, unedited, are ever replaced."""
        from basisforge.report.log_figures import log_figures  # Matplotlib is slow to import
        from basisforge.report.page import render_page
        from basisforge.report.style import save_figures

        owned = OwnedFolder(Path(folder))
        with tempfile.TemporaryDirectory() as name:
            scratch, drawn = Path(name), Path(name, "figures")
            figures = save_figures(log_figures(self.summary), drawn)
            page = render_page("fit.html", log=self.summary, figures=figures, folder=drawn)
            texts = {"summary.json": json.dumps(self.summary, indent=1), "report.html": page}
            for stem, policy in (("policy", self.policy), ("readable", self.policy.readable)):
                if policy is not None:
                    policy.save(scratch / f"{stem}.h5")
                    texts[f"{stem}.py"] = export_source(policy)
            if card := card_of(self.policy):
                texts["card.txt"] = card_text(card)
            for file, text in texts.items():
                (scratch / file).write_text(text, encoding="utf-8")
            owned.publish(scratch)


def fit(
    log: Any,
    gamma: float | None = None,
    learner: str | Learner = "auto",
    seed: int | None = None,
    *,
    env: str | Simulator | Env[Any, Any] | None = None,
    max_features: int | None = None,
    seconds: float | None = None,
    cores: int = 1,
    settings: Mapping[str, Any] | None = None,
    **options: Any,
) -> FitResult:
    """Learn a policy from a log, and say how far to trust it.

    Args:
        log: a path, a pandas or Polars DataFrame, or Transitions.
        gamma: the discount for each step. By default 0.99.
        learner: a name, as in a config, or a learner with its options set.
        seed: seeds every random choice. By default 0.
        env: a Gymnasium environment, its id or a simulator, to compare and test policies in.
        max_features: caps a card's numbers, or another learner's rules or features.
        seconds: cuts the search short, to end after about this long.
        cores: how many to use. Two are all that help, and any number gives the same result.
        settings: any other options of the learner.
        options: the log's, as for `read_transitions`.

    Returns:
        The `policy`, its `verdict` and their `summary`. `save` writes them, with the report.

    Example:
        >>> result = basisforge.fit("data/clinic.csv", gamma=0.95)
        >>> result.verdict.verdict
        'better'
        >>> result.policy.act({"ward": "icu", "fever": 39.4, "creatinine": 0.9})
        'high'
    """
    given = {"gamma": gamma, "seed": seed, "max_features": max_features, "seconds": seconds}
    given = {name: value for name, value in given.items() if value is not None}
    method, simulator = _learner(learner, given | dict(settings or {})), environment(env)
    checked("cores", cores, Count)
    with doing("fitting"), time_limit(method.seconds):
        data = read_checked(log, options, simulator)
        if simulator is not None or data.later is not None:
            with time_for("learning"):
                policy = learn_from_log(method, data, simulator)
            verdict = evaluate(policy, data, env=simulator, seed=method.seed)
        else:
            policy, verdict = _learned_and_judged(method, data, cores)
        return FitResult(policy, verdict, log_summary(policy, data, verdict))


def _learned_and_judged(
    method: Learner, log: Transitions, cores: int
) -> tuple[LearnedPolicy, Verdict]:
    """The verdict's own models of the log are fitted while the policy is learned."""
    gamma = method.resolved(log, None).discount
    method = method.following(plan := method.plan(log, None))
    judge = LogJudge(log, gamma, method.seed, plan.estimator)

    def meanwhile() -> None:
        judge.prepare()
        if cores > 1:
            import_module("basisforge.report.log_figures")

    left, part = seconds_left(), None
    if method.seconds:
        # The verdict cannot be cut short, and its first part shows how slow this log is to model.
        import_module("sklearn.ensemble")
        started = now()
        judge.prepare()
        one_pass = 2 * (now() - started)
        part = _affordable(log, seconds_left() / one_pass - 1, method.seed)
        left = seconds_left() - (one_pass / 2 if part is not None else one_pass)
    with time_limit(left):
        if part is None:
            policy = learn_from_log(method, log, None, cores, meanwhile)
        else:
            policy = placed_in(log, part, method.fit(log.select(part)))
    return policy, verdict_on([policy], judge, None, plan, gamma, method.seed)


def _affordable(log: Transitions, passes: float, seed: int) -> Array | None:
    """Where there is no time for three versions, flag a part to learn one. The rest judge it."""
    if passes > 2 or len(log) < 2 * _LEAST_STEPS or log.unit_count < _PARTS:
        return None
    steps = np.clip((passes + 0.5) * min(len(log), MOST_STEPS) / 2, _LEAST_STEPS, len(log) / 2)
    return log.folds(_PARTS, stream(seed, "in time")) < _PARTS * steps / len(log)


def _learner(learner: str | Learner, settings: dict[str, Any]) -> Learner:
    if not isinstance(learner, str | Learner):
        raise InputError(f"a learner is a name or a Learner, not a {type(learner).__name__}")
    kind = LEARNERS.load(learner) if isinstance(learner, str) else type(learner)
    if "max_features" in settings:
        settings[kind.size_option] = settings.pop("max_features")
    own = (
        {}
        if isinstance(learner, str)
        else {n: getattr(learner, n) for n in learner.model_fields_set}
    )
    return kind(**own | settings)
