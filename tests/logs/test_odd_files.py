"""Files that other tools and people wrote in their own way: every row is used or counted."""

import json

import gymnasium as gym
import h5py
import numpy as np
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

import basisforge
from basisforge import InputError
from basisforge.logs.tables.numbers import Numbers
from basisforge.logs.tables.table import Table
from basisforge.transitions.cells import cell_code, label_index


def seen(data):
    return data.schema.decode(data.observations[data.state])


@pytest.fixture
def read(tmp_path):
    def read_text(text, **options):
        (tmp_path / "log.txt").write_text(text)
        return basisforge.read_transitions(tmp_path / "log.txt", **options)

    return read_text


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ('  size  action reward\n "a b"  x  1\n c  y  0 \n', [{"size": "a b"}, {"size": "c"}]),
        (
            'size,action,reward\n3" nail,x,1\n5" nail,y,0\n',
            [{"size": '3" nail'}, {"size": '5" nail'}],
        ),
        ('"size\n(cm)",action,reward\n1,x,1\n2,y,0\n', [{"size (cm)": 1}, {"size (cm)": 2}]),
        (
            "s,action,reward\n[ 1.5 -2e-3],x,1\n[0. 4.],y,0\n",
            [{"s_0": 1.5, "s_1": -0.002}, {"s_0": 0, "s_1": 4}],
        ),
        ('s,action,reward\n"(1, 2)",x,1\n"(0, 2)",y,0\n', [{"s": "(1, 2)"}, {"s": "(0, 2)"}]),
        ("date,w,action,reward\n45400,45400,x,1\n45401,3,y,0\n", [{"w": 45400}, {"w": 3}]),
        (
            "terminal,timeout,action,reward\nA,30,x,1\nB,5,y,0\n",
            [{"terminal": "A", "timeout": 30}, {"terminal": "B", "timeout": 5}],
        ),
    ],
)
def test_an_odd_table_gives_its_own_rows(read, text, rows):
    assert seen(read(text)) == rows


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('s,action,reward\n"a \\" b",x,1\nc,x,1\n"a \\" b",x,1\n', "row 2 has a quotation mark"),
        ('s,action,reward\n",x,1\nc,x,1\n",x,1\n', "joins this row to the next"),
        ("0.5,1,1\n0.25,0,1\n", "has no header"),
        ("s,action,reward\n[1.5 ... 2.5],x,1\n", "was shortened"),
        ("s,action,reward\n1,x,\n", "--blank-reward zero"),
        ("s,action,reward\n1,,1\n", "--blank-action"),
    ],
)
def test_a_table_that_would_lose_rows_or_values_is_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_t_is_the_step_only_if_it_counts(read):
    def log(*values):
        return "episode,T,x,action,reward\n" + "".join(
            f"0,{t},{x},a,1\n" for x, t in enumerate(values)
        )

    assert [row["T"] for row in seen(read(log(23, 15, 19, 30), ends="terminated"))] == [
        23,
        15,
        19,
        30,
    ]
    assert seen(read(log(2, 0, 1, 3), ends="terminated")) == [{"x": x} for x in (1, 2, 0, 3)]


def test_new_is_the_next_value_only_if_it_is(read):
    text = "x,new_x,action,reward,done\n1,{},a,1,0\n2,{},a,1,0\n3,9,a,1,1\n"
    assert list(seen(read(text.format(2, 3)))[0]) == ["x"]
    assert list(seen(read(text.format(7, 7)))[0]) == ["x", "new_x"]


@given(st.lists(st.tuples(st.booleans(), st.booleans(), st.booleans()), max_size=12))
def test_every_row_is_a_step_or_is_counted(gaps):
    rows = [
        (row // 3, row, None if no_action else "a", None if no_reward else 1.0, False)
        for row, (no_action, no_reward, _) in enumerate(gaps)
    ]
    rows += [(None,) * 5] * sum(empty for *_, empty in gaps) + [(99, 0, "a", 1.0, True)]
    frame = pl.DataFrame(rows, ["episode", "x", "action", "reward", "terminated"], orient="row")
    data = basisforge.read_transitions(frame, blank_action="skip", blank_reward="skip")
    assert len(data) + sum(data.log.unused_rows.values()) == len(rows)


def test_blanks_mean_what_the_options_say(read):
    data = read("x,action,reward\n1,,2\n2,call,\n", blank_action="wait", blank_reward="zero")
    assert ([data.schema.actions[a] for a in data.actions], list(data.rewards)) == (
        ["wait", "call"],
        [2, 0],
    )


def test_a_workbook_keeps_tiny_numbers_and_the_word_none(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "log.xlsx") as book:
        sheet = book.add_worksheet()
        for place, row in enumerate([("x", "action", "reward"), (3e-13, "None", 1), ("n/a", 5, 0)]):
            sheet.write_row(place, 0, row)
    data = basisforge.read_transitions(tmp_path / "log.xlsx")
    assert (seen(data), data.schema.actions) == ([{"x": 3e-13}, {"x": None}], ("5", "None"))


def test_a_folder_of_parquet_parts_is_one_table(tmp_path):
    frame = pl.DataFrame({"ward": ["a", "b", "b"], "action": [0, 1, 0], "reward": 1})
    frame.write_parquet(tmp_path / "log", partition_by="ward")
    assert seen(basisforge.read_transitions(tmp_path / "log")) == frame.select("ward").to_dicts()


def test_batches_of_steps_get_a_plain_sentence(tmp_path):
    (tmp_path / "log.jsonl").write_text(
        json.dumps({"obs": [[1], [2]], "actions": [0, 1], "rewards": [1, 1]})
    )
    with pytest.raises(InputError, match="give each step a row of its own"):
        basisforge.read_transitions(tmp_path / "log.jsonl")


@pytest.mark.parametrize("with_next", [True, False])
@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_a_vector_environments_resets_are_no_steps(tmp_path, with_next, mode):
    kind = {"autoreset_mode": gym.vector.AutoresetMode(mode)}
    env = gym.make_vec("CartPole-v1", 1, "sync", kind, max_episode_steps=15)
    rows, (before, _) = [], env.reset(seed=0)
    for action in np.random.default_rng(0).integers(2, size=400):
        after, *outcome, _ = env.step([action])
        rows.append([part[0] for part in (before, after, [action], *outcome)])
        before = after
    names = "observations next_observations actions rewards terminals timeouts".split()
    arrays = dict(zip(names, map(np.array, zip(*rows, strict=True)), strict=True))
    np.savez(
        tmp_path / "log.npz", **{n: x for n, x in arrays.items() if with_next or "next" not in n}
    )
    data = basisforge.read_transitions(tmp_path / "log.npz").followed()
    before, after = (
        data.observations[rows[~data.terminated]] for rows in (data.state, data.next_state)
    )
    np.testing.assert_allclose(after[:, 0], before[:, 0] + 0.02 * before[:, 1], atol=1e-6)  # Euler
    assert data.rewards.min() == 1
    assert len(data) > 330


def test_any_array_that_ends_episodes_counts_and_the_file_may_be_open(tmp_path):
    arrays = {"observations": np.arange(5.0), "actions": np.zeros(5, int), "rewards": np.ones(5)}
    arrays["terminals"] = [0, 0, 0, 0, 1]
    with h5py.File(tmp_path / "log.h5", "w") as file:
        file.update(arrays | {"episode_terminals": [0, 1, 0, 0, 1]})
        file.flush()
        assert basisforge.read_transitions(tmp_path / "log.h5").episode.tolist() == [0, 0, 1, 1, 1]
    np.savez(tmp_path / "log.npz", **arrays, episode_ends=[0, 1, 0, 0, 1])
    with pytest.raises(InputError, match="'episode_ends' may mark episodes"):
        basisforge.read_transitions(tmp_path / "log.npz")
    assert (
        basisforge.read_transitions(
            tmp_path / "log.npz", columns={"truncated": "episode_ends"}
        ).episodes
        == 2
    )


@pytest.mark.parametrize("ignore", [[], ["reward"]])
def test_an_old_minari_file_whose_keys_have_the_names_of_roles(tmp_path, ignore):
    box, text = {"type": "Box", "shape": [1]}, {"type": "Text"}
    space = {"type": "Dict", "subspaces": {"t": box, "reward": box, "say": text}}
    with h5py.File(tmp_path / "main_data.hdf5", "w") as file:
        file.attrs.update(observation_space=json.dumps(space), action_space='{"type": "Discrete"}')
        steps = {
            "actions": [0, 1],
            "rewards": [1, 2],
            "terminations": [0, 1],
            "truncations": [0, 0],
        }
        steps |= {
            "observations/t": [5, 3, 4],
            "observations/reward": [7, 8, 9],
            "observations/say": ["é", "b", "c"],
        }
        file.update({f"episode_0/{key}": values for key, values in steps.items()})
    data = basisforge.read_transitions(tmp_path, ignore=ignore)
    assert seen(data)[0] == {"t": 5, "say": "é"} | ({} if ignore else {"observation_reward": 7})
    assert data.rewards.tolist() == [1, 2]


@pytest.mark.parametrize(
    "cell", ["$2200", "2,200.50", "1.234,5", "12,5", "40%", "(3)", "−2", "1 200", "-", "1e3"]
)
def test_one_value_is_read_as_its_column_would_be(cell):
    column = Numbers(Table.of(pl.DataFrame({"x": [cell], "y": [1]})), None).read("x").to_numpy()
    np.testing.assert_equal(cell_code("x", "number", (), cell), column[0])


def test_labels_match_as_people_type_them_and_predict_counts_the_rest():
    assert [label_index(("02139", "icu", "1.5"), x) for x in (2139, "I.C.U.", "15")] == [0, 1, -1]
    log = pl.DataFrame(
        {"ward": ["icu", "day"] * 20, "action": [0, 0, 1, 1] * 10, "reward": [0, 1, 1, 0] * 10}
    )
    policy = basisforge.FixedBasis().fit(basisforge.read_transitions(log))
    with pytest.warns(UserWarning, match="in 1 of 2 rows, 'ward' has a label"):
        basisforge.predict(policy, pl.DataFrame({"ward": ["I.C.U.", "night"]}))
