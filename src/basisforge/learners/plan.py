"""The plan: what teaches a card, what scores candidates, and what the verdict rests on.

It is made once, from the data alone. No seed changes it, and nothing further down looks again.
"""

from typing import Any, NamedTuple

import numpy as np

from basisforge.estimation.model_fitting import is_deterministic
from basisforge.features.primitives import MAX_FEATURES, is_wide
from basisforge.foundation.errors import InputError
from basisforge.foundation.grouping import distinct_rows
from basisforge.foundation.processes import one_thread
from basisforge.foundation.seeds import stream
from basisforge.transitions.data import Transitions

VERDICT_ESTIMATORS = ("aipw", "double-rl", "checked-model")
_DETERMINISTIC = "a deterministic model predicts held-out steps"
_RANDOM = "no deterministic model predicts held-out steps"
_FOLDS = 4  # of which one is held out


class Plan(NamedTuple):
    teacher: str | None  # None where nothing is learned
    scorer: str | None  # None where no candidates are compared
    estimator: str
    reasons: list[str]

    def to_json(self) -> dict[str, Any]:
        named = {"teacher": self.teacher, "scorer": self.scorer, "estimator": self.estimator}
        parts = [f"the {part} is {name}" for part, name in named.items() if name]
        sentence = f"Since {_listed(self.reasons)}, {_listed(parts)}."
        return self._asdict() | {"sentence": sentence}


def make_plan(
    data: Transitions,
    simulated: bool = False,
    collects: bool = False,
    teacher: str = "auto",
    scorer: str = "auto",
    estimator: str = "auto",
) -> Plan:
    """Return the plan for some steps, with the parts that the user set in place of its own.

    `simulated` says that there is a simulator, and `collects` that it gives a budget of new steps.
    """
    with one_thread():
        plan = _route(data, simulated, collects)
    if scorer == "auto" and estimator not in ("auto", "aipw", "checked-model"):
        scorer = estimator
    if estimator in VERDICT_ESTIMATORS and simulated and scorer != estimator:
        raise InputError(f"with a simulator the verdict is by simulation, and not by {estimator}")
    if simulated or estimator not in VERDICT_ESTIMATORS:
        estimator = "auto"
    if estimator == "aipw" and not _is_one_step(data):
        raise InputError("`aipw` is for decisions of one step. For several, use `double-rl`.")
    if scorer == "simulator" and not simulated:
        raise InputError("the scorer `simulator` needs one: give an environment")
    given = {"teacher": teacher, "scorer": scorer, "estimator": estimator}
    if not (chosen := {part: name for part, name in given.items() if name != "auto"}):
        return plan
    reasons = [*plan.reasons, f"the options set {_listed([f'the {part}' for part in chosen])}"]
    return plan._replace(**chosen, reasons=reasons)


def _route(data: Transitions, simulated: bool, collects: bool) -> Plan:
    """These are the rows of the table in docs/architecture.md."""
    one_step = _is_one_step(data)
    if data.schema.image or (simulated and not collects and is_wide(data.schema)):
        reasons = [f"the observations are {'images' if data.schema.image else 'very wide'}"]
        if simulated:
            return Plan("encoder", "simulator", "simulation", reasons)
        return Plan("encoder", "doubly-robust", "aipw" if one_step else "double-rl", reasons)
    if collects:
        budget = "the simulator gives new steps"
        if _observations_repeat(data):
            return Plan("table", "table", "simulation", [budget, "observations repeat"])
        if is_deterministic(data):
            return Plan("network", "model", "simulation", [budget, _DETERMINISTIC])
        return Plan("network", "simulator", "simulation", [budget, _RANDOM])
    if simulated:
        return Plan("bases", "simulator", "simulation", ["the simulator only compares policies"])
    if one_step:
        return Plan("advantages", "advantages", "aipw", ["each decision stands alone"])
    several = "episodes have several steps"
    parts = [data] if data.later is None else [data.select(data.later), data.select(~data.later)]
    if all(map(is_deterministic, parts)):
        return Plan("bases", "model", "checked-model", [several, _DETERMINISTIC])
    return Plan("advantages", "advantages", "double-rl", [several, _RANDOM])


def _is_one_step(data: Transitions) -> bool:
    return bool(data.terminated.all())


def _observations_repeat(data: Transitions) -> bool:
    """Say whether a table of the other episodes would know most held-out steps' observations."""
    first, cells = distinct_rows(data.observations[data.state])
    held_out = data.folds(_FOLDS, stream(0, "plan")) == 0
    known = np.isin(cells[held_out], cells[~held_out])
    return len(first) < MAX_FEATURES and known.sum() > (~known).sum()


def _listed(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
