"""The same episodes in every format. Minari's and d3rlpy's files were written by those tools."""

import gzip
import json
import runpy
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import polars as pl
import pytest

from basisforge import InputError, read_transitions

FORMATS = Path(__file__).parent / "formats"
MAKE = runpy.run_path(FORMATS / "make_files.py")
EPISODES = list(MAKE["episodes"]())
LAST = np.concatenate([np.arange(len(a)) == len(a) - 1 for _, a, _, _ in EPISODES])
ENDED = np.concatenate([np.full(len(a), ended) for _, a, _, ended in EPISODES])
ARRAYS = {
    "observations": np.vstack([seen[:-1] for seen, *_ in EPISODES]),
    "next_observations": np.vstack([seen[1:] for seen, *_ in EPISODES]),
    "actions": np.concatenate([episode[1] for episode in EPISODES]),
    "rewards": np.concatenate([episode[2] for episode in EPISODES]),
    "terminals": LAST & ENDED,
    "timeouts": LAST & ~ENDED,
}
TABLE = pl.DataFrame(
    {
        "episode": np.cumsum(LAST) - LAST,
        **{
            f"{n[:-1]}_{i}": ARRAYS[n][:, i].astype(float) for n in list(ARRAYS)[:2] for i in (0, 1)
        },
        "action": ARRAYS["actions"],
        "reward": ARRAYS["rewards"],
        "terminated": ARRAYS["terminals"],
    }
)


def content(transitions):
    return vars(replace(transitions, provenance={}, log=None))


def write_hdf5(path):
    with h5py.File(path, "w") as file:
        for name, array in ARRAYS.items():
            file[name] = array.reshape(len(array), -1)


def write_longer(path):
    kept = {name: array for name, array in ARRAYS.items() if "observations" not in name}
    np.savez(path, observations=np.vstack([seen for seen, *_ in EPISODES]), **kept)


NESTED = TABLE.select(
    *(pl.concat_list(f"^{n}_.$").alias(n) for n in ("observation", "next_observation")),
    pl.exclude("^.*observation.*$"),
)
WRITERS = {
    "log.csv": TABLE.write_csv,
    "log.tsv": lambda path: TABLE.write_csv(path, separator="\t"),
    "log.csv.gz": lambda path: path.write_bytes(gzip.compress(TABLE.write_csv().encode())),
    "log.parquet": TABLE.write_parquet,
    "log.jsonl": TABLE.write_ndjson,
    "log.jsonl.gz": lambda path: path.write_bytes(gzip.compress(TABLE.write_ndjson().encode())),
    "nested.jsonl": NESTED.write_ndjson,
    "log.xlsx": TABLE.write_excel,
    "lower.xlsx": lambda path: TABLE.write_excel(path, position="B4"),
    "d4rl.hdf5": write_hdf5,
    "d4rl.npz": lambda path: np.savez(path, **ARRAYS),
    "final-observations.npz": write_longer,
}


def test_the_table_reads_as_its_arrays():
    read = read_transitions(TABLE)
    assert np.array_equal(read.observations[read.state], ARRAYS["observations"])
    assert np.array_equal(read.observations[read.next_state], ARRAYS["next_observations"])
    assert np.array_equal(np.array(read.schema.actions)[read.actions], ARRAYS["actions"])
    assert np.array_equal(read.truncated, ARRAYS["timeouts"])


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_transitions(name, tmp_path):
    WRITERS[name](tmp_path / name)
    np.testing.assert_equal(
        content(read_transitions(tmp_path / name)), content(read_transitions(TABLE))
    )


@pytest.mark.parametrize(
    "source",
    [
        pd.DataFrame(TABLE.to_dict(as_series=False)),
        pd.DataFrame(TABLE.to_dict(as_series=False)).convert_dtypes().set_index("episode"),
        *(FORMATS / f"minari-box-{form}-v0" for form in ("hdf5", "arrow", "parquet")),
        FORMATS / "minari-box-hdf5-v0/data/main_data.hdf5",
    ],
)
def test_dataframes_and_minari_give_the_same_transitions(source):
    np.testing.assert_equal(content(read_transitions(source)), content(read_transitions(TABLE)))


def test_d3rlpy_lacks_only_the_final_observations():
    expected = read_transitions(TABLE.drop("^next.*$"))
    np.testing.assert_equal(content(read_transitions(FORMATS / "d3rlpy.h5")), content(expected))
    assert (len(expected), expected.censored.sum()) == (len(TABLE), ARRAYS["timeouts"].sum())


@pytest.mark.parametrize("form", ["hdf5", "arrow"])
def test_minaris_nested_spaces_and_jpeg_images(form):
    nested = read_transitions(FORMATS / f"minari-nested-{form}-v0")
    assert [c.name for c in nested.schema.columns] == [
        "zone",
        "pair_0_0",
        "pair_0_1",
        "pair_1_0",
        "pair_1_1",
    ]
    assert nested.schema.columns[0].labels == (3, 4, 7, 12)
    assert nested.observations[-1].tolist() == [3, 1.75, 9, -1.75, -9]
    images = read_transitions(FORMATS / f"minari-image-{form}-v0")
    assert images.schema.image == (1, 32, 32)
    assert images.observations[:].mean(axis=1) == pytest.approx([0, 15, 60, 0, 15, 60, 135], abs=1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"observations": ARRAYS["observations"][:-2]}, "30 actions, but 28 rows"),
        ({"actions": ARRAYS["observations"]}, "Actions must be discrete"),
        ({"rewards": np.array([{}] * 30)}, "pickled objects"),
    ],
)
def test_arrays_that_do_not_fit_are_refused(change, message, tmp_path):
    np.savez(tmp_path / "log.npz", **ARRAYS | change)
    with pytest.raises(InputError, match=message):
        read_transitions(tmp_path / "log.npz")


@pytest.mark.parametrize("name", ["log.jsonl", "log.jsonl.gz"])
def test_json_lines_may_spell_a_missing_number_as_python_does(tmp_path, name):
    rows = [{"x": x, "action": 'a "NaN", NaN', "reward": 1, "done": True} for x in (np.nan, 2.5)]
    text = "\n".join(map(json.dumps, rows)).encode()
    (tmp_path / name).write_bytes(gzip.compress(text) if name.endswith("gz") else text)
    data = read_transitions(tmp_path / name)
    np.testing.assert_equal(data.observations[data.state], [[np.nan], [2.5]])
    assert data.schema.actions == ('a "NaN", NaN',)


@pytest.mark.parametrize("form", ["hdf5", "arrow"])
def test_minaris_action_masks_bind_at_every_observation(form):
    data = read_transitions(FORMATS / f"minari-masked-{form}-v0")
    expected = np.vstack([MAKE["masks"](actions) for _, actions, _, _ in EPISODES[:2]])
    assert data.schema.actions == (5, 6, 7)
    assert np.array_equal(data.legal, expected)


def test_a_mask_beside_flat_arrays_binds(tmp_path):
    masks = np.eye(8, dtype=np.int8)[ARRAYS["actions"]]
    np.savez(tmp_path / "log.npz", **ARRAYS, action_masks=masks)
    data = read_transitions(tmp_path / "log.npz")
    assert np.array_equal(data.legal[data.state], masks[:, 5:])
