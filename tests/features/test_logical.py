import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from basisforge.features.logical import AND, OR, make_condition, make_rule
from basisforge.features.primitives import features_for, operands, quantile_cuts
from basisforge.transitions.schema import Column, Schema

SCHEMA = Schema(
    (
        Column("angle", cuts=(-0.02, 0.5)),
        Column("ward", "category", ("general", "icu")),
        Column("age", cuts=(18, 19, 65), whole=True),
    ),
    (0, 1),
)
FEATURES = features_for(SCHEMA, np.array([[np.nan, 0, 30]]), 10)


def test_primitives_are_named_in_the_users_words():
    assert FEATURES.names(SCHEMA) == [
        *("angle < -0.02", "-0.02 <= angle < 0.5", "angle >= 0.5", "angle is missing"),
        *("ward = general", "ward = icu"),
        *("age <= 17", "age = 18", "19 <= age <= 64", "age >= 65"),
    ]


def test_a_nested_rule_prints_with_brackets():
    either = make_rule(OR, make_condition(1, 5, 5), make_condition(2, 8, 9))
    rule = make_rule(AND, make_condition(0, 0, 0), either)
    assert FEATURES.formula(rule, SCHEMA) == "angle < -0.02 and (ward = icu or age >= 19)"


@given(st.randoms(use_true_random=False))
def test_a_feature_is_on_exactly_where_its_formula_holds(rng):
    rules, nodes = [], operands(FEATURES, SCHEMA, thresholds=True)
    for _ in range(6):
        rules.append(make_rule(rng.randrange(2), *rng.sample(sorted({*nodes, *rules}), 2)))
    features = FEATURES.with_rules(rules := sorted(set(rules)))
    assert features.graph() == rules
    for _ in range(20):
        angle = rng.choice([np.nan, -1, -0.02, 0, 0.5])
        ward = rng.choice([-1, 0, 1])
        values = {
            "angle": angle,
            "ward": ward,
            "age": rng.choice([3, 18, 64, 65]),
            "general": 0,
            "icu": 1,
        }
        row = features.rows(np.array([[angle, ward, values["age"]]])).dense()[0]
        as_python = (
            n.replace("is missing", "!= angle").replace(" = ", " == ")
            for n in features.names(SCHEMA)
        )
        assert row.tolist() == [eval(name, values) for name in as_python]


@given(st.integers(0, 100), st.sampled_from([1e-12, 2.54, 1e200]), st.sampled_from([0, 273.15]))
def test_a_columns_unit_does_not_change_its_buckets(seed, scale, shift):
    values = np.random.default_rng(seed).normal(size=200)
    other = (values + shift) * scale
    buckets = np.digitize(values, quantile_cuts(values, 8))
    assert np.array_equal(buckets, np.digitize(other, quantile_cuts(other, 8)))
    assert np.bincount(buckets) == pytest.approx([25] * 8, abs=1)
