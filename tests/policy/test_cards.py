"""A card as text: what it means, and that it survives any names and any mistake."""

import contextlib
import runpy

import numpy as np
import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import basisforge
from basisforge.policy.card_text import line_texts, parse
from basisforge.transitions.cells import MISSING_WORDS

GUIDELINE = """\
# Ward guideline
IF creatinine is missing then none
if creatinine <= 1.5 and ward in (icu, "general"): high   # kidneys are fine

if fever - 2 * creatinine > 35: low
Otherwise: none
"""
CASES = [
    ({"ward": "icu", "fever": 39.0, "creatinine": None}, "none", 1),
    ({"ward": "icu", "fever": 37.0, "creatinine": 1.5}, "high", 2),
    ({"ward": "new", "fever": 39.0, "creatinine": 1.5}, "low", 3),
    ({"ward": None, "fever": 39.0, "creatinine": 2.0}, "none", 4),
    ({"ward": "icu", "fever": None, "creatinine": 1.6}, "none", 4),
]
NUMBERS = st.floats(-1e300, 1e300)
LABELS = (
    st.text().filter(lambda word: word.strip().lower() not in MISSING_WORDS)
    | st.integers(-99, 99)
    | st.booleans()
)
COMPARISON = {"column": st.text(min_size=1), "op": st.sampled_from(["<", ">="]), "value": NUMBERS}
PLUS = st.fixed_dictionaries({"column": st.text(min_size=1), "times": NUMBERS})
SUMS = st.fixed_dictionaries(
    {
        "sum": st.dictionaries(st.text(min_size=1), NUMBERS, min_size=3, max_size=4),
        "op": COMPARISON["op"],
        "value": NUMBERS,
    }
)
TESTS = st.one_of(
    SUMS,
    st.fixed_dictionaries(COMPARISON, optional={"plus": PLUS}),
    st.fixed_dictionaries({"column": st.text(min_size=1), "op": st.just("is missing")}),
    st.fixed_dictionaries(
        {"column": st.text(min_size=1), "op": st.just("in"), "value": st.lists(LABELS, min_size=1)}
    ),
)
LINES = st.fixed_dictionaries({"when": st.lists(TESTS, max_size=3), "action": LABELS})
PIECES = [
    *"if otherwise and or in is missing legal x 1 -2.5e3 1e999 true".split(),
    *"<>=:,()+-*\"'#\\\n",
]


@pytest.fixture
def card(tmp_path):
    (tmp_path / "card.txt").write_text(GUIDELINE, encoding="utf-8-sig", newline="\r\n")
    return tmp_path / "card.txt"


def test_the_library_the_export_and_predict_follow_a_card_as_a_person_would(card, tmp_path):
    policy = basisforge.load_policy(card)
    (tmp_path / "policy.py").write_text(basisforge.export_source(policy))
    exported = runpy.run_path(str(tmp_path / "policy.py"))["act"]
    for case, action, line in CASES:
        assert policy.act(case) == exported(case) == action
        assert basisforge.explain(policy, case).line.startswith(f"line {line}: ")
    advice = basisforge.predict(card, pl.DataFrame([case for case, _, _ in CASES]))
    assert advice["recommended_action"].to_list() == [action for _, action, _ in CASES]
    assert policy.size == 1 + 3 + 2


@pytest.mark.parametrize("first", [1, -1, 2.5])
def test_a_sum_of_four_columns_is_followed_alike_by_every_form_of_a_card(first, tmp_path):
    terms = {"a": first, "b c": -2, "d": 0.5, "e": -1}
    (tmp_path / "card.txt").write_text(f'if {first} * a - 2 * "b c" + 0.5 d - e > 0.3: y\nelse: n')
    card = basisforge.load_policy(tmp_path / "card.txt")
    assert (card.size, card.to_json()[0]["when"][0]["sum"]) == (4, terms)
    card.save(tmp_path / "card.h5")
    stored = basisforge.load_policy(tmp_path / "card.h5")
    exec(basisforge.export_source(stored), export := {})
    rows = pl.DataFrame(np.random.default_rng(0).normal(size=(50, 4)), list(terms))
    expected = np.where(rows.to_numpy() @ list(terms.values()) > 0.3, "y", "n").tolist()
    assert basisforge.predict(card, rows)["recommended_action"].to_list() == expected
    for act in (stored.act, export["act"]):
        assert list(map(act, rows.to_dicts())) == expected
        assert act({"a": 9 * first, "b c": 0, "d": None, "e": 0}) == "n"


def test_a_line_whose_action_is_not_legal_is_passed_over(card):
    policy, case = basisforge.load_policy(card), {"ward": "icu", "fever": 39.0, "creatinine": 1.0}
    assert policy.act(case, legal=["low", "none"]) == "low"
    assert policy.act(case | {"fever": 36.0}, legal=["low"]) == "low"


def test_a_card_gets_the_verdict_of_the_same_rule_in_python(tmp_path, root):
    def rule(patient):
        return "high" if (patient["creatinine"] or 9) < 1.6 else "low"

    (tmp_path / "card.txt").write_text("if Creatinine < 1.6: high\notherwise: low")
    log = pl.read_csv(root / "data/clinic.csv")
    written, coded = (basisforge.evaluate(p, log, gamma=0.9) for p in (tmp_path / "card.txt", rule))
    assert written.gain == pytest.approx(coded.gain)
    first, last = written.card_verdict.lines
    fine = log.filter(pl.col("creatinine") < 1.6)
    assert first.share == pytest.approx(len(fine) / len(log), abs=0.01)
    assert first.agreed / first.rows == pytest.approx((fine["action"] == "high").mean(), abs=0.01)
    assert first.share + last.share == pytest.approx(1)


@settings(max_examples=200)
@given(st.lists(LINES, max_size=3), LABELS)
@example([{"when": [{"column": "legal", "op": "is missing"}], "action": "1"}], "otherwise")
def test_any_card_is_read_back_as_it_was_written(lines, last):
    lines = [*lines, {"when": [], "action": last}]
    assert list(parse("\n".join(line_texts(lines))).values()) == lines


@settings(max_examples=300)
@given(st.text() | st.lists(st.sampled_from(PIECES)).map(" ".join))
def test_any_text_is_a_card_or_an_input_error(text):
    with contextlib.suppress(basisforge.InputError):
        assert basisforge.Card.written(parse(f"if x {text}\notherwise: a")).size > 0


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("if fever > 38 or fever < 35: low", "write two lines"),
        ("if fever > 38,5: low", "decimal point"),
        ('if ward = "icu: low', "never closed"),
        ("if __import__('os').system('x'): low", "expected"),
        ("if creatinine is null: low", "`missing` after `is`"),
        ("if ward = NA: low", "`is missing`"),
        ("fever > 38: low", "expected `if`, `otherwise` or a setting"),
        ("if feverr > 38: low", "no column 'feverr'"),
        ("if fever + 2 * fever - creatinine < 3: low", "each of them once"),
        ("if a + b + c + d + e < 3: low", "at most 4 columns"),
        ("if ward < 3: low", "holds labels"),
        ("if ward = genral: low", "'genral' does not occur"),
        ("if fever > 38: hihg", "'hihg' does not occur"),
    ],
)
def test_a_mistake_names_its_line(line, cause, tmp_path, root):
    (tmp_path / "card.txt").write_text(f"# mine\nif fever < 37: none\n{line}\notherwise: low\n")
    with pytest.raises(basisforge.InputError, match=f"line 3: .*{cause}"):
        basisforge.evaluate(tmp_path / "card.txt", root / "data/clinic.csv")
