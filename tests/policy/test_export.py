import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import basisforge

NAME, LABELS = 'a\'"""\\\nimport os #', ["');x=1 #é", "\u2028=cmd()", "go left"]
LEARNERS = {
    "rules": basisforge.BatchIFDD(max_features=6),
    "encoder": basisforge.LinearEncoder(k=2, rank=5, products=False),
}


def cases(seed, count, wards=("icu", "general", None)):
    rng = np.random.default_rng(seed)
    return [
        {
            NAME: None if rng.random() < 0.1 else round(rng.normal(), 1),
            "ward": wards[rng.integers(len(wards))],
            "awake": bool(rng.integers(2)),
        }
        for _ in range(count)
    ]


@pytest.fixture(scope="module")
def log():
    rng, rows = np.random.default_rng(0), cases(0, 3000)
    for number, row in enumerate(rows):
        action = rng.integers(3 if row["awake"] else 2)
        best = int((row[NAME] or 0) > 0) + (row["ward"] == "icu")
        row |= {"action": LABELS[action], "reward": float(action == best), "done": number % 3 == 2}
    return basisforge.read_transitions(pl.DataFrame(rows))


def exported(policy):
    exec(basisforge.export_source(policy), module := {})
    return module["act"]


def test_an_image_policy_exports_too():
    sample = basisforge.collect(basisforge.make_simulator("pendulum-pixels"), episodes=20)
    policy = basisforge.LinearEncoder(preset="paper", k=10).fit(sample)
    act = exported(policy)
    images = sample.observations[:30].reshape(30, 2, 35, 52)
    assert [act(image.tolist()) for image in images] == list(map(policy.act, images))


def test_the_export_runs_without_any_installed_package(log, tmp_path):
    policy, case = LEARNERS["rules"].fit(log), cases(2, 1)[0]
    (tmp_path / "policy.py").write_text(basisforge.export_source(policy), encoding="ascii")
    code = f"import policy; print(ascii(policy.act({case!a})))"
    printed = subprocess.check_output([sys.executable, "-S", "-c", code], cwd=tmp_path, text=True)
    assert printed.strip() == ascii(policy.act(case))


@pytest.mark.parametrize("learner", LEARNERS.values(), ids=LEARNERS)
def test_an_explanations_parts_add_up_to_the_lead(log, learner):
    policy = learner.fit(log)
    case = {NAME: 1.0, "ward": "icu", "awake": True}
    action, runner_up, reasons = basisforge.explain(policy, case)
    values = dict(
        zip(log.schema.actions, policy.values(log.schema.encode(case)[None])[0], strict=True)
    )
    assert action == policy.act(case)
    assert sum(part for _, part in reasons) == pytest.approx(values[action] - values[runner_up])


def test_an_effect_counts_its_rows_and_names_the_action_that_pays(root):
    log = basisforge.read_transitions(root / "data/clinic.csv", cuts={"creatinine": [1.6]})
    found = {
        e.formula: e for e in basisforge.effects(basisforge.FixedBasis(gamma=0.9).fit(log), log)
    }
    healthy = log.observations[log.state, 2] < 1.6
    assert found["creatinine < 1.6"][2:4] == (healthy.sum(), "high")
    assert found["creatinine >= 1.6"].favours != "high"
