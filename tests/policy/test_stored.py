"""Each folder was written in its format version, from the clinic's first 60 patients."""

import json
from pathlib import Path

import numpy as np
import pytest

import basisforge

FOLDERS = sorted(Path(__file__).parent.glob("format-*"))
CHOICES = {
    (folder.name, name): choices
    for folder in FOLDERS
    for name, choices in json.loads((folder / "choices.json").read_text()).items()
}


@pytest.fixture(scope="module")
def clinic(root):
    return basisforge.read_transitions(root / "data/clinic.csv")


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_stored_transitions_are_those_of_their_log(clinic, folder):
    stored = basisforge.read_transitions(folder / "transitions.h5")
    log = clinic.select(clinic.episode < 60).followed()
    assert stored.schema == log.schema
    for name in ("observations", "state", "actions", "rewards", "terminated", "probabilities"):
        np.testing.assert_array_equal(getattr(stored, name), getattr(log, name))


@pytest.mark.parametrize(("version", "name"), CHOICES)
def test_a_stored_policy_chooses_as_it_did_when_it_was_written(tmp_path, version, name):
    folder = Path(__file__).with_name(version)
    seen = basisforge.read_transitions(folder / "transitions.h5").observations[:72]
    policy = basisforge.load_policy(folder / f"{name}.h5")
    policy.save(tmp_path / "again.h5")
    for each in (policy, basisforge.load_policy(tmp_path / "again.h5")):
        assert "".join(map(str, each.choose(seen))) == CHOICES[version, name]


def test_a_policy_of_format_2_still_knows_the_episodes_that_it_learned_from(clinic, tmp_path):
    basisforge.load_policy(FOLDERS[1] / "table.h5").save(tmp_path / "again.h5")
    for path in (FOLDERS[1] / "table.h5", tmp_path / "again.h5"):
        policy = basisforge.load_policy(path)
        seen = policy.learned_from.seen(clinic, policy.schema)
        assert seen[:60].all()
        assert seen[60:].mean() < 0.02
    own = basisforge.evaluate(policy, clinic.select(clinic.episode < 60))
    assert own.evidence["episodes"] < 60
