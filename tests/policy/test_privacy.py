"""One odd person in every column, and no trace of them in any output."""

import re

import h5py
import numpy as np
import polars as pl
import pytest

import basisforge
from basisforge.learners.catalogue import LEARNERS

ODD = {"age": 8137, "weight": 7351.9, "grade": 6173, "load": 4821.7, "reward": 5927.3}
WORDS = {"ward": "Secret ward", "action": "Secret note"}
QUICK = {"mhpi": {"proposals": 20}, "ifdd": {"max_features": 4}, "omp-td": {"max_features": 3}}


def ward(steps):
    rng, rows = np.random.default_rng(0), 900
    weight, action = rng.normal(70, 10, rows).round(1), rng.choice(["go", "wait"], rows)
    table = {"episode": np.arange(rows) // steps, "age": rng.integers(20, 80, rows)}
    table |= {"weight": weight, "grade": rng.integers(3, size=rows), "load": np.full(rows, np.nan)}
    table |= {"ward": rng.choice(["icu", "general"], rows), "action": action}
    reward = (action == "go") * np.sign(weight - 70) + rng.normal(size=rows).round(2)
    log = pl.DataFrame(table | {"reward": reward, "done": np.arange(rows) % steps == steps - 1})
    # The second person takes a usual action, so that their numbers reach the learner.
    for person, cells in ((7, ODD | WORDS), (8, ODD)):
        odd = pl.when(pl.col("episode") == person)
        log = log.with_columns(
            odd.then(pl.lit(x)).otherwise(pl.col(n)).alias(n) for n, x in cells.items()
        )
    return log


def stored(path):
    """Return a policy file's attributes as text, and its floating-point numbers."""
    texts, numbers = [], []

    def visit(_, item):
        texts.extend(map(str, item.attrs.values()))
        if isinstance(item, h5py.Dataset) and item.dtype.kind == "f":
            numbers.extend(np.ravel(item))

    with h5py.File(path) as file:
        visit("", file)
        file.visititems(visit)
    return " ".join([*texts, *map(repr, map(float, numbers))])


@pytest.mark.parametrize("steps", [1, 3])
@pytest.mark.parametrize("learner", LEARNERS.entries)
def test_no_output_holds_an_odd_persons_word_or_number(tmp_path, learner, steps):
    trusted = [*ODD, "ward"]
    result = basisforge.fit(ward(steps), 0.9, learner, settings=QUICK.get(learner), trust=trusted)
    result.save(tmp_path)
    assert result.summary["reading"]["action_counts"][-1] == steps
    assert sum(result.summary["reading"]["action_counts"]) == 900
    for path in tmp_path.glob("[!.]*.*"):
        text = stored(path) if path.suffix == ".h5" else path.read_text()
        text = re.sub(r"base64,[^\"']*|learned from: \w+", "", text)
        assert "Secret" not in text, path.name
        found = np.array(re.findall(r"(?<![\w.])\d+\.?\d*(?:e[-+]?\d+)?", text), float)
        for value in ODD.values():
            assert not np.isclose(found[:, None], [value, value * 1e-9], 1e-7, 0).any(), path.name
    spans = {c["name"]: c.get("max") for c in result.summary["reading"]["observation"]}
    assert (spans["age"], spans["grade"], spans["load"]) == (79, 2, None)
    assert spans["weight"] < 100
