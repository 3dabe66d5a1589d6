"""`card.txt` stands alone: wherever it is copied, it reads, chooses and is judged as before."""

import json
import runpy
import shutil
import warnings
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import basisforge
from basisforge.features.lines import Line
from basisforge.features.lines import Test as LineTest
from basisforge.policy.card_file import card_text

OPTIONS = {
    "columns": {"action": "offer", "reward": "spend"},
    "costs": {"coupon": 3},
    "missing": [9999],
    "ignore": ["points"],
    "adjust": ["age"],
}


def offers(seed, rows=2000):
    """A coupon always adds to the spend, but repays its cost only where the income is high."""
    rng = np.random.default_rng(seed)
    income, offer = rng.uniform(0, 6, rows).round(4), rng.choice(["coupon", "none"], rows)
    spend = (offer == "coupon") * income + rng.normal(size=rows)
    table = {"income": np.where(rng.random(rows) < 0.1, 9999, income), "offer": offer}
    table |= {"region": rng.choice(["north", "south"], rows), "age": rng.integers(20, 80, rows)}
    return pl.DataFrame(table | {"spend": spend.round(2), "points": (10 * spend).round()})


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    own, other = (tmp_path_factory.mktemp(name) for name in ("fit", "elsewhere"))
    basisforge.fit(offers(0), 0.9, **OPTIONS).save(own)
    shutil.copy(own / "card.txt", other)
    return own, other


def edited(folders, tmp_path, old, new):
    text = (folders[1] / "card.txt").read_text()
    assert old in text
    (tmp_path / "edited.txt").write_text(text.replace(old, new))
    return tmp_path / "edited.txt"


def test_a_card_in_an_empty_folder_gets_its_policys_verdict_on_a_new_log(folders):
    stored, moved = (
        basisforge.evaluate(path, offers(1))
        for path in (folders[0] / "policy.h5", folders[1] / "card.txt")
    )
    assert (moved.verdict, moved.gain, moved.gamma) == ("better", stored.gain, 0.9)
    assert moved.gain.low < 0.9 * 0.75 < moved.gain.high
    assert moved.options["costs"] == {"coupon": 3}


@pytest.mark.parametrize(
    "change",
    [
        lambda log: log,
        lambda log: log.with_columns(pl.col("income").round(1), pl.col("spend") * 100),
        lambda log: log.sort("spend"),
        lambda log: log.tail(1000),
        lambda log: pl.concat([offers(1), log]),
    ],
    ids=["same", "rounded", "sorted", "half", "after new rows"],
)
def test_alone_a_learned_card_makes_no_claim_on_its_own_rows(folders, change):
    verdict = basisforge.evaluate(folders[1] / "card.txt", change(offers(0)))
    assert (verdict.verdict, verdict.gain) == ("cannot_tell", None)
    assert "`learned from`" in verdict.reason


def test_rows_added_to_its_log_judge_it_and_beside_its_file_all_do(folders):
    longer = basisforge.evaluate(folders[1] / "card.txt", pl.concat([offers(0), offers(1, 500)]))
    assert (longer.verdict, longer.evidence["episodes"]) == ("better", 500)
    summary = json.loads((folders[0] / "summary.json").read_text())
    beside = basisforge.evaluate(folders[0] / "card.txt", offers(0))
    assert beside.gain._asdict() == pytest.approx(summary["gain"], abs=0.02)


def test_its_costs_and_codes_apply_to_a_log_that_was_read_without_them(folders):
    plain = {name: OPTIONS[name] for name in ("columns", "ignore", "adjust")}
    logs = offers(1), basisforge.read_transitions(offers(1), **plain)
    table, read = (basisforge.evaluate(folders[1] / "card.txt", log) for log in logs)
    assert (read.gain, read.options["costs"]) == (pytest.approx(table.gain), {"coupon": 3})


def test_an_edited_cost_applies(folders, tmp_path):
    card = edited(folders, tmp_path, "coupon = 3.0", "coupon = 0")
    assert basisforge.evaluate(card, offers(1)).logged.value == pytest.approx(1.5, abs=0.15)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("otherwise:", "if region = north: cupon\notherwise:", "not among the card's `actions`"),
        ("otherwise:", "if region = east: none\notherwise:", "`labels of region`"),
        ("otherwise:", "if points > 3: none\notherwise:", "no column 'points'"),
        ("otherwise:", "always: none\notherwise:", "no rule may follow `otherwise`"),
        ("costs:", "cost:", "Did you mean 'costs'"),
        ("coupon = 3.0", "coupon = free", "costs"),
        ("gamma: 0.9", "gamma: 9", "gamma"),
        ("learned from: ", "learned from: 1", "damaged"),
    ],
)
def test_a_slip_in_a_card_that_lists_its_words_is_refused(folders, tmp_path, old, new, cause):
    with pytest.raises(basisforge.InputError, match=rf"line \d+.*{cause}"):
        basisforge.load_policy(edited(folders, tmp_path, old, new))


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("if x < 1 and x >= 2: a", "line 1 can never decide: its tests contradict"),
        ("if x < 2: a\nif x < 1 and y = u: b", "line 2 can never decide: line 1 comes first"),
        ("if y = ue: a", "line 1 of the card never holds in this table"),
    ],
)
def test_a_line_that_never_decides_is_named(tmp_path, lines, cause):
    (tmp_path / "card.txt").write_text(f"{lines}\notherwise: b")
    with pytest.warns(UserWarning) as notes:
        basisforge.predict(tmp_path / "card.txt", pl.DataFrame({"x": [0, 3], "y": ["u", "v"]}))
    assert cause in str(notes[0].message)


def test_a_bare_card_takes_nothing_from_the_files_beside_it(folders):
    (folders[0] / "mine.txt").write_text("always: coupon")
    assert basisforge.load_policy(folders[0] / "mine.txt").log is None


def test_a_card_of_format_2_still_takes_its_options_from_the_file_beside_it(folders, tmp_path):
    shutil.copy(folders[0] / "policy.h5", tmp_path)
    (tmp_path / "card.txt").write_text("always: coupon")
    assert basisforge.evaluate(tmp_path / "card.txt", offers(1)).options["costs"] == {"coupon": 3}


def test_a_log_with_stages_gets_a_line_for_each_whatever_the_actions_are_called():
    rng, stage = np.random.default_rng(0), np.arange(2000) % 2
    good = rng.random(2000) < 0.5
    log = pl.DataFrame({"episode": np.arange(2000) // 2, "x": rng.normal(size=2000), "done": stage})
    for names in ("abcd", "badc"):
        pairs = np.array(list(names)).reshape(2, 2)
        named = log.with_columns(
            action=pairs[stage, 1 * good],
            legal_actions=np.array([" ".join(pair) for pair in pairs])[stage],
            reward=good + rng.normal(size=2000),
        )
        card = basisforge.DecisionList(gamma=1).fit(basisforge.read_transitions(named))
        assert {line["action"] for line in card.to_json()} == set(pairs[:, 1])


CUTS = [-1.5, 0.1, 0.7, 1200.0]
NUMBERS = [*CUTS, 0.0, 0.71, 5200.0, 9999.0, None]
LABELS = ["01", "1", "ICU", "a b", 'q"x', "none"]
ACTIONS = ["+5 mg", "A", "a", "if"]


def plain_test(*parts):
    return LineTest(*parts)


TESTS = st.one_of(
    st.builds(
        plain_test, st.just(0), st.sampled_from(["<", ">="]), st.tuples(st.sampled_from(CUTS))
    ),
    st.builds(plain_test, st.just(1), st.just("in"), st.tuples(st.integers(0, 5).map(float))),
    st.builds(plain_test, st.just(2), st.just("in"), st.tuples(st.sampled_from([0.0, 1.0]))),
    st.builds(plain_test, st.integers(0, 2), st.just("is missing")),
)
LINES = st.builds(Line, st.lists(TESTS, min_size=1, max_size=2).map(tuple), st.integers(0, 3))
ROWS = st.tuples(*map(st.sampled_from, (NUMBERS, [*LABELS, "new", None], [True, False, None])))


def spelled(row, comma, style):
    number, label, flag = row
    text = "" if number is None else f"{number:,}" if style else repr(number)
    text = text.translate(str.maketrans(".,", ",.")) if comma else text
    words = [("False", "True"), ("no", "YES"), ("0", "1")][style]
    label = "NA" if label is None else label.swapcase() if style and len(label) > 2 else label
    return {
        "x": text.removesuffix(",0"),
        "ward": label,
        "awake": "" if flag is None else words[flag],
    }


def by_hand(card, row):
    values = dict(zip(("x", "ward", "awake"), row, strict=True))
    values["x"] = None if values["x"] == 9999 else values["x"]

    def holds(test):
        if (cell := values[test["column"]]) is None or test["op"] == "is missing":
            return cell is None and test["op"] == "is missing"
        return (
            cell in test["value"]
            if test["op"] == "in"
            else (cell < test["value"]) == (test["op"] == "<")
        )

    return next(line["action"] for line in card.to_json() if all(map(holds, line["when"])))


@settings(max_examples=40, phases=[Phase.generate])
@given(
    st.lists(LINES, max_size=4),
    st.lists(ROWS, min_size=1, max_size=12),
    st.booleans(),
    st.integers(0, 2),
)
def test_the_text_the_library_the_export_and_predict_choose_alike(
    tmp_path_factory, lines, rows, comma, style
):
    folder, rng = tmp_path_factory.mktemp("card"), np.random.default_rng(len(rows))
    logged = [(NUMBERS[i % 9], LABELS[i % 6], i % 5 < 2) for i in rng.permutation(120).tolist()]
    log = pl.DataFrame([spelled(row, comma, style) for row in logged])
    log = log.with_columns(action=pl.Series(ACTIONS * 30), reward=rng.normal(size=120))
    data = basisforge.read_transitions(log, one_step=True, missing=[9999], categorical=["ward"])
    if data.schema.columns[2].kind == "number":  # 0 and 1 are read as numbers
        lines = [line for line in lines if all(test.column != 2 for test in line.tests)]
    card = basisforge.Card.of(data.schema, [*lines, Line((), 0)]).with_record(log=data.log)
    (folder / "card.txt").write_text(card_text(card), encoding="utf-8")
    (folder / "policy.py").write_text(basisforge.export_source(card), encoding="utf-8")
    cells = [spelled(row, comma, style) for row in rows]
    pl.DataFrame(cells).write_csv(folder / "cases.csv")
    singles = pl.DataFrame(rows, {"x": pl.Float32, "ward": str, "awake": bool}, orient="row")
    with warnings.catch_warnings(action="ignore"):
        text = basisforge.load_policy(folder / "card.txt")
        expected = [
            by_hand(lowered(card), (x, w and w.lower() if w and len(w) > 2 else w, f))
            for x, w, f in rows
        ]
        for act in (card.act, text.act, runpy.run_path(folder / "policy.py")["act"]):
            assert list(map(act, cells)) == expected
            assert list(map(act, singles.rows(named=True))) == expected
        for table in (folder / "cases.csv", singles):
            assert basisforge.predict(text, table)["recommended_action"].to_list() == expected


def lowered(card):
    """Return the card with its longer labels in lower case, as a person would take them."""
    ward = card.schema.columns[1]
    ward = replace(ward, labels=tuple(x.lower() if len(x) > 2 else x for x in ward.labels))
    columns = (card.schema.columns[0], ward, card.schema.columns[2])
    return replace(card, schema=replace(card.schema, columns=columns))


def test_a_dict_of_arrays_serves_and_its_mask_binds(tmp_path):
    (tmp_path / "card.txt").write_text("if place >= 3: 2\nif place < 9: 1\notherwise: 0")
    card = basisforge.load_policy(tmp_path / "card.txt")
    exec(basisforge.export_source(card), module := {})
    for act in (card.act, module["act"]):
        assert act({"place": np.array([4]), "action_mask": np.ones(3, np.int8)}) == 2
        assert act({"place": np.array([4]), "action_mask": np.array([1, 1, 0], np.int8)}) == 1


def test_a_bare_card_keeps_look_alike_actions_apart_and_yes_is_true(tmp_path):
    (tmp_path / "card.txt").write_text('if smoker = yes: "01"\notherwise: "1"')
    advice = basisforge.predict(tmp_path / "card.txt", pl.DataFrame({"smoker": ["TRUE", "FALSE"]}))
    assert advice["recommended_action"].to_list() == ["01", "1"]
