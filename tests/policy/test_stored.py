"""The files in format-1/ were written in format version 1, from the clinic's first 60 patients."""

import json
from pathlib import Path

import numpy as np
import pytest

import basisforge

FOLDER = Path(__file__).with_name("format-1")
CHOICES = json.loads((FOLDER / "choices.json").read_text())


def test_stored_transitions_are_those_of_their_log(root):
    stored = basisforge.read_transitions(FOLDER / "transitions.h5")
    log = basisforge.read_transitions(root / "data/clinic.csv")
    log = log.select(log.episode < 60)
    assert stored.schema == log.schema
    for name in ("observations", "state", "actions", "rewards", "terminated", "probabilities"):
        np.testing.assert_array_equal(getattr(stored, name), getattr(log, name))


@pytest.mark.parametrize("name", CHOICES)
def test_a_stored_policy_chooses_as_it_did_when_it_was_written(name):
    seen = basisforge.read_transitions(FOLDER / "transitions.h5").observations[:72]
    policy = basisforge.load_policy(FOLDER / f"{name}.h5")
    assert "".join(map(str, policy.choose(seen))) == CHOICES[name]
