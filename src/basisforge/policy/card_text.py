"""A card as text that a person can read and edit. It is parsed, and never evaluated.

Both directions go through the form that `summary.json` has: columns and labels by name.
"""

import json
import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple, NoReturn, NotRequired, TypedDict

from basisforge.features.lines import MOST_TERMS
from basisforge.foundation.errors import InputError
from basisforge.transitions.cells import MISSING_WORDS
from basisforge.transitions.schema import Label

MAX_LINES, MAX_CHARACTERS = 200, 10_000_000
HEADING = """\
# The first line that holds, and whose action is legal, decides.
# If none does, take the first legal action in sorted order.
# A missing value fails every test but `is missing`.
"""
_KEYWORDS = {
    "if",
    "elif",
    "else",
    "otherwise",
    "always",
    "and",
    "or",
    "not",
    "in",
    "is",
    "missing",
    "then",
}
_NUMBER = r"(?:\d{1,99}(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
_SIGNS = r"<>=≤≥!:,(){}\[\]+*×−\-"
_TOKEN = re.compile(
    rf"""\s*(?:(?P<quoted>"(?:[^"\\]|\\.)*"|“[^”]*”|'[^']*'|‘[^’]*’)"""  # noqa: RUF001
    rf"|(?P<number>{_NUMBER})(?![^\s#{_SIGNS}])"
    rf"|(?P<sign>[<>=!]=|[{_SIGNS}])"
    rf'|(?P<word>[^\s#"{_SIGNS}]+(?:-[^\s#"{_SIGNS}]+)*)'
    r"|(?P<end>#.*|$))",
    re.DOTALL,
)
_SAME_SIGN = {
    "≤": "<=",
    "≥": ">=",
    "==": "=",
    "×": "*",
    "−": "-",
    "{": "(",
    "[": "(",
    "}": ")",
    "]": ")",
}


class Plus(TypedDict):
    column: str
    times: float


class WrittenTest(TypedDict):
    """It has a `column`, perhaps with a second as `plus`, or else each coefficient of a `sum`."""

    column: NotRequired[str]
    plus: NotRequired[Plus]
    sum: NotRequired[dict[str, float]]
    op: str
    value: NotRequired[Any]


class WrittenLine(TypedDict):
    when: list[WrittenTest]
    action: Label


class Setting(NamedTuple):
    """A line such as `actions: high, low`, `labels of ward: icu` or `costs: high = 3`."""

    name: str
    column: str | None
    values: Any  # a list, or a mapping


def terms_of(test: WrittenTest) -> list[tuple[str, float]]:
    """Return each column that a test looks at, with its coefficient."""
    if "sum" in test:
        return list(test["sum"].items())
    plus = [(test["plus"]["column"], test["plus"]["times"])] if "plus" in test else []
    return [(test["column"], 1.0), *plus]


def subject_of(terms: Sequence[tuple[str, float]]) -> Any:
    """Return the keys of a test that say what it looks at: the inverse of `terms_of`."""
    (column, first), *others = terms
    if first != 1 or len(others) > 1:
        return {"sum": dict(terms)}
    plus = [Plus(column=name, times=times) for name, times in others]
    return {"column": column, "plus": plus[0]} if plus else {"column": column}


def line_texts(lines: Sequence[WrittenLine]) -> list[str]:
    pairs = zip(condition_texts(lines), lines, strict=True)
    return [f"{condition}: {spelled(line['action'])}" for condition, line in pairs]


def condition_texts(lines: Sequence[WrittenLine]) -> list[str]:
    texts = [f"if {' and '.join(map(_test_text, line['when'])) or 'legal'}" for line in lines]
    return texts if lines[-1]["when"] else [*texts[:-1], "otherwise" if texts[1:] else "always"]


def _test_text(test: WrittenTest) -> str:
    subject, operator = "", test["op"]
    for column, times in terms_of(test):
        factor = "" if abs(times) == 1 else f"{_number(abs(times))} * "
        sign = (" - " if times < 0 else " + ") if subject else "-" * (times < 0)
        subject += f"{sign}{factor}{spelled(column)}"
    if operator == "is missing":
        return f"{subject} is missing"
    if operator == "in":
        labels = ", ".join(map(spelled, test["value"]))
        return f"{subject} in ({labels})" if len(test["value"]) > 1 else f"{subject} = {labels}"
    cut = test["value"]
    if len(_number(before := math.nextafter(cut, -math.inf))) < len(_number(cut)) - 3:
        operator, cut = {"<": "<=", ">=": ">"}[operator], before
    return f"{subject} {operator} {_number(cut)}"


def _number(value: float) -> str:
    return repr(float(value) + 0.0).removesuffix(".0")


def spelled(label: Label) -> str:
    """Return a name or a label, in quotes unless it is a plain word."""
    if not isinstance(label, str):
        return json.dumps(label)
    if (
        label.isidentifier()
        and label.isprintable()
        and label.lower() not in {*_KEYWORDS, "true", "false"}
    ):
        return label
    return json.dumps(label, ensure_ascii=not label.isprintable())


def parse(text: str) -> dict[int, WrittenLine]:
    """Return a card's rules by their numbers in the text."""
    return parse_all(text)[0]


def parse_all(text: str) -> tuple[dict[int, WrittenLine], dict[int, Setting]]:
    lines, settings, ended = {}, {}, False
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        if not (reader := _Reader(line, number)).tokens:
            continue
        if reader.is_setting:
            settings[number] = reader.setting()
            continue
        if ended:
            raise InputError(
                f"line {number}: no rule may follow `otherwise`. Move it up. For an action that is "
                "not always legal, write `if legal: ACTION`."
            )
        last, lines[number] = reader.is_last, reader.line()
        ended = last and not lines[number]["when"]
        if len(lines) > MAX_LINES:
            raise InputError(f"line {number}: a card may have at most {MAX_LINES} lines")
    if not lines:
        raise InputError("the card has no lines. The shortest one is `always: ACTION`.")
    if lines[max(lines)]["when"]:
        raise InputError(f"line {max(lines)}: a card must end with `otherwise: ACTION`")
    return lines, settings


class _Reader:
    """Takes one line's tokens from the front. Each is its kind and its text."""

    def __init__(self, line: str, number: int) -> None:
        self._number, self.tokens, place = number, list[tuple[str, str]](), 0
        while (found := _TOKEN.match(line, place)) and found.lastgroup != "end":
            kind, place = str(found.lastgroup), found.end()
            text = found[kind]
            if kind == "sign" or (kind == "word" and text.lower() in _KEYWORDS):
                kind = _SAME_SIGN.get(text, text.lower())
            self.tokens.append((kind, text))
        if found is None:
            self._refuse("a quotation mark is never closed")
        self.tokens.reverse()

    @property
    def is_setting(self) -> bool:
        kinds = [kind for kind, _ in self.tokens]
        return kinds[-1] in ("word", "missing") and ":" in kinds

    @property
    def is_last(self) -> bool:
        return self.tokens[-1][0] in ("otherwise", "else", "always") and self.tokens[-2:-1] != [
            ("if", "if")
        ]

    def setting(self) -> Setting:
        column = None
        if [text.lower() for _, text in self.tokens[-2:]] == ["of", "labels"]:
            del self.tokens[-2:]
            name, column = "labels of", self._name("a column")
        else:
            words = []
            while self.tokens and self.tokens[-1][0] != ":":
                words.append(self.tokens.pop()[1])
            name = " ".join(words)
        if not self._take(":"):
            self._expected("a colon")
        labels, amounts = list[Label](), list[Label]()
        while self.tokens:
            if labels and not self._take(","):
                self._expected("a comma")
            labels.append(self._label("a value"))
            if column is None and self._take("="):
                amounts.append(self._label("a number"))
        if amounts and len(amounts) != len(labels):
            self._refuse("give each name its number, as in `coupon = 3`")
        return Setting(name, column, dict(zip(labels, amounts, strict=True)) if amounts else labels)

    def line(self) -> WrittenLine:
        tests = []
        otherwise = self._take("otherwise", "else", "always")
        if [text.lower() for _, text in self.tokens[-3:]] == [":", "legal", "if"]:
            del self.tokens[-2:]
        elif self._take("if", "elif"):
            tests.append(self._test())
            while self._take("and"):
                tests.append(self._test())
        elif not otherwise:
            self._expected("`if` or `otherwise`")
        if self._take("or"):
            self._refuse("a line has no `or`: write two lines with the same action")
        if not self._take(":", "then"):
            self._expected("`and` or a colon" if tests else "a colon")
        action = self._label("an action")
        if self.tokens:
            self._expected("the end of the line")
        return {"when": tests, "action": action}

    def _test(self) -> WrittenTest:
        terms = [self._term(self._take("-"))]
        while sign := self._take("+", "-"):
            terms.append(self._term(sign))
        subject, column = subject_of(terms), terms[0][0]
        if len(terms) > MOST_TERMS or len(subject.get("sum", terms)) < len(terms):
            self._refuse(f"a sum has at most {MOST_TERMS} columns, and each of them once")
        is_sum = subject != {"column": column}
        operator = self._take("<", ">=", "<=", ">", *(() if is_sum else ("in", "=", "is")))
        if operator is None:
            self._expected("<, <=, > or >=" if is_sum else "<, <=, >, >=, =, `in` or `is missing`")
        if operator == "is":
            if not self._take("missing"):
                self._expected("`missing` after `is` (a label is tested with =)")
            return {"column": column, "op": "is missing"}
        if operator in ("in", "="):
            labels = self._labels(operator == "in")
            if any(str(label).strip().lower() in MISSING_WORDS for label in labels):
                self._refuse("that is how a missing value is spelled: test it with `is missing`")
            return {"column": column, "op": "in", "value": labels}
        cut = self._value()
        if operator in ("<=", ">"):
            operator, cut = {"<=": "<", ">": ">="}[operator], math.nextafter(cut, math.inf)
        return subject | {"op": operator, "value": cut}

    def _term(self, sign: str | None) -> tuple[str, float]:
        """A name may begin with a number, so the first term's coefficient needs its `*`."""
        kinds, times = [kind for kind, _ in self.tokens[-2:]], 1.0
        if kinds[-1:] == ["number"] and (sign or kinds[0] == "*"):
            times = self._value()
            self._take("*")
        return self._name("a column"), -times if sign == "-" else times

    def _labels(self, several: bool) -> list[Label]:
        bracket = self._take("(")
        labels = [self._label("a label")]
        while several and self._take(","):
            labels.append(self._label("a label"))
        if bracket and not self._take(")"):
            self._expected("a comma or a closing bracket")
        return labels

    def _value(self) -> float:
        sign = -1 if self._take("-", "+") == "-" else 1
        if not self.tokens or self.tokens[-1][0] != "number":
            self._expected("a number")
        value = sign * float(self.tokens.pop()[1])
        if self.tokens and self.tokens[-1][0] == ",":
            self._refuse("write a number with a decimal point, and no thousands mark")
        if not abs(value) < 1e308:
            self._refuse("a number is too large")
        return value

    def _label(self, what: str) -> Label:
        minus = "-" * bool(self._take("-"))
        quoted = bool(self.tokens) and self.tokens[-1][0] == "quoted"
        text = minus + self._name(what)
        if not quoted and re.fullmatch(
            r"(?i)true|false|-?(0|[1-9]\d{0,99})(\.\d+)?(e[-+]?[012]?\d?\d)?", text, re.ASCII
        ):
            return json.loads(text.lower())
        return text

    def _name(self, what: str) -> str:
        """A name is in quotes, or else is the words up to the next sign or keyword."""
        if self.tokens and self.tokens[-1][0] == "quoted":
            text = self.tokens.pop()[1]
            try:
                return json.loads(text, strict=False) if text[0] == '"' else text[1:-1]
            except ValueError:
                self._refuse(f"in {text[:60]}, write a backslash as two")
        words = []
        while self.tokens and self.tokens[-1][0] in ("word", "number"):
            words.append(self.tokens.pop()[1])
        return " ".join(words) or self._expected(what)

    def _take(self, *kinds: str) -> str | None:
        return self.tokens.pop()[0] if self.tokens and self.tokens[-1][0] in kinds else None

    def _expected(self, what: str) -> NoReturn:
        found = repr(self.tokens[-1][1][:60]) if self.tokens else "nothing more"
        self._refuse(f"expected {what}, and found {found}")

    def _refuse(self, cause: str) -> NoReturn:
        raise InputError(f"line {self._number}: {cause}")
