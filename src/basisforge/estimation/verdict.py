"""Whether a policy beats the log, or another policy: in a word, a sentence and figures."""

from dataclasses import asdict, dataclass, field, is_dataclass
from typing import Any, Literal, Self

from pydantic import TypeAdapter

from basisforge.foundation.intervals import Interval, spelled
from basisforge.transitions.schema import Label

Word = Literal["better", "worse", "cannot_tell"]
ASSUMPTION = (
    "The columns hold everything that the logged decisions and their outcomes depended on. If "
    "something unrecorded swayed both, no estimate from the log can be trusted."
)


@dataclass(frozen=True)
class Evidence:
    """What an estimate rests on."""

    episodes: int = 0  # that judged
    estimators: dict[str, float] = field(default_factory=dict)  # the policy's value by each
    method: str | None = None
    cross_fitted_forward: bool = False
    effective_sample_size: float | None = None  # in steps
    unsupported_share: float | None = None  # of the value, where the log cannot check it
    probabilities: Literal["logged", "estimated"] | None = None
    assumes: str | None = None


@dataclass(frozen=True)
class SingleAction:
    """The best policy that always takes one action, and the judged policy's gain over it."""

    action: Label
    estimate: Interval
    gain: Interval


@dataclass(frozen=True)
class LineEvidence:
    """What a log shows of one line of a card."""

    rows: int  # that the line decides
    share: float  # of all rows
    agreed: int  # of its rows, those in which the log took its action
    usual: Label | None  # what the log did most often there
    gain: Interval | None  # of one such decision over the log's, with the logging policy after it


@dataclass(frozen=True)
class CardVerdict:
    """The verdict on a policy's card, which may be the policy itself."""

    verdict: Word
    reason: str
    gain: Interval | None
    gives_up: Interval | None  # the larger policy's gain over the card, where there is one
    lines: list[LineEvidence]


@dataclass(frozen=True)
class GroupVerdict:
    """The verdict on one group's episodes alone."""

    group: str
    episodes: int
    verdict: Word
    reason: str
    gain: Interval | None


@dataclass(frozen=True, repr=False)
class Verdict:
    """What the evidence says of a policy. Each interval has a `value`, a `low` and a `high`.

    Attributes:
        verdict: `better` or `worse` where the 95% interval of `gain` excludes 0, or `cannot_tell`.
        reason: the same in a few sentences.
        gain: the policy's value less that of the log, or of `against`. None if the log cannot say.
        estimate: the policy's value, or None likewise.
        logged: the value of the logged decisions.
        against: the value of the policy that it was compared with, if one was given.
        single_action: the best policy of one action, and the gain over that.
        card_verdict: that of a card, or of a larger policy's card, with each line's evidence.
        groups: with the option `by`, the verdict and the gain within each group of that column.
        prediction: the value in a model, where too few logged steps check that for an interval.
        simulated: in a simulator, the mean return, steps and success.
        gamma: the discount behind the values.
        options: those of the log that bear on the verdict, such as `costs`.
        plan: the `teacher`, `scorer` and `estimator` by name, their `reasons`, and a `sentence`.
        evidence: how many episodes judged, by which method, and the overlap.

    Example:
        >>> verdict = basisforge.evaluate(lambda patient: "low", "data/clinic.csv", gamma=0.9)
        >>> verdict.gain.low < verdict.gain.value < verdict.gain.high
        True
    """

    verdict: Word
    reason: str
    gain: Interval | None = None
    estimate: Interval | None = None
    logged: Interval | None = None
    against: Interval | None = None
    single_action: SingleAction | None = None
    card_verdict: CardVerdict | None = None
    groups: list[GroupVerdict] = field(default_factory=list)
    prediction: float | None = None
    simulated: dict[str, Interval] = field(default_factory=dict)
    gamma: float | None = None
    options: dict[str, Any] = field(default_factory=dict)
    plan: dict[str, Any] = field(default_factory=dict)
    evidence: dict[str, Any] = field(default_factory=lambda: asdict(Evidence()))

    def __repr__(self) -> str:
        return f"Verdict: {self.verdict}. {self.reason}"

    @classmethod
    def of(
        cls,
        gain: Interval,
        estimate: Interval,
        other: Interval,
        rival: str,
        basis: str,
        one_step: bool = False,
    ) -> Self:
        """Return the verdict from the interval of a gain over `rival`, whose value is `other`."""
        rounding = 1e-9 * max(abs(estimate.value), abs(other.value))
        word: Any = "better" if gain.low > rounding else "worse" if gain.high < -rounding else None
        value, low, high = spelled(*gain)
        worth, theirs = spelled(estimate.value, other.value)
        each = "a decision" if one_step else "an episode"
        reason = (
            f"On {basis}, its gain over {rival} is {value} {each}, with a 95% interval of "
            f"{low} to {high}. It is worth {worth}, against {theirs}."
        )
        if word is None:
            reason += " That is too close to call with this much data."
        return cls(word or "cannot_tell", reason, gain, estimate)

    def metrics(self) -> dict[str, float]:
        found = {"better": float(self.verdict == "better")}
        for name, ends in (("value", self.estimate), ("gain", self.gain)):
            if ends:
                found |= dict(zip((name, f"{name}_low", f"{name}_high"), ends, strict=True))
        return found | ({"logged_value": self.logged.value} if self.logged else {})

    def to_json(self) -> dict[str, Any]:
        return _plain(self)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return TypeAdapter(cls).validate_python(stored)


def _plain(item: Any) -> Any:
    if isinstance(item, Interval):
        return item._asdict()
    if isinstance(item, list):
        return list(map(_plain, item))
    parts = vars(item) if is_dataclass(item) else item
    return {name: _plain(part) for name, part in parts.items()} if isinstance(parts, dict) else item
