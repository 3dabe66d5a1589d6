import h5py
import numpy as np
import pytest

import basisforge
from basisforge.foundation.files import atomic, inert


@pytest.fixture(scope="module")
def stored():
    world = basisforge.make_simulator("blocksworld")
    sample = basisforge.collect(world, seed=3)
    return sample, basisforge.MHPI(proposals=20, seed=4).fit(sample, world)


def test_transitions_and_policies_come_back_whole_with_their_seeds(stored, tmp_path):
    sample, policy = stored
    sample.save(tmp_path / "t.h5")
    policy.save(tmp_path / "p.h5")
    np.testing.assert_equal(vars(basisforge.read_transitions(tmp_path / "t.h5")), vars(sample))
    loaded = basisforge.load_policy(tmp_path / "p.h5")
    np.testing.assert_equal(vars(loaded.record), vars(policy.record))
    np.testing.assert_equal(vars(loaded) | {"record": None}, vars(policy) | {"record": None})
    assert (loaded.provenance["transitions"]["seed"], loaded.provenance["settings"]["seed"]) == (
        3,
        4,
    )


def truncate(path):
    path.write_bytes(path.read_bytes()[:3000])


def setting(name, value):
    def change(path):
        with h5py.File(path, "r+") as file:
            group, _, attribute = name.rpartition("/")
            file[group or "/"].attrs[attribute] = value

    return change


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (truncate, "truncated"),
        (setting("format_version", "99"), "format version 99, which is newer"),
        (setting("content", '"transitions"'), "not a basisforge policy file"),
        (setting("features/type", '"os:system"'), "damaged"),
    ],
)
def test_a_file_that_cannot_be_used_is_named_for_what_it_is(stored, tmp_path, damage, message):
    stored[1].save(path := tmp_path / "p.h5")
    damage(path)
    with pytest.raises(basisforge.InputError, match=message):
        basisforge.load_policy(path)


def test_a_failed_write_leaves_the_earlier_file_and_nothing_else(tmp_path):
    (path := tmp_path / "result.txt").write_text("whole")
    with pytest.raises(OSError, match="full"), atomic(path) as scratch:
        scratch.write_text("par")
        raise OSError("disk full")
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("result.txt", "whole")]


def test_text_that_a_spreadsheet_would_run_is_made_inert_and_numbers_are_not():
    cells = ["=1+1", "@x", "-cmd|x", "+1+A1", "-1.5e-3", "-0,5", -2, "a=b"]
    assert list(map(inert, cells)) == ["'=1+1", "'@x", "'-cmd|x", "'+1+A1", *cells[4:]]
