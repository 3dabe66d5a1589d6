import re

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import basisforge
from basisforge import InputError

CLEAN = """episode,step,dose,ward,action,reward,terminated
1,1,1500.5,icu,low,-1,false
1,2,,icu,high,2.25,true
2,1,0.25,general,low,0,true
3,1,-3,general,high,1,false
3,2,4,icu,low,1,false
"""


@pytest.fixture
def read(tmp_path):
    def read_text(text, **options):
        (tmp_path / "log.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return basisforge.read_transitions(tmp_path / "log.csv", **options)

    return read_text


def numbers(transitions):
    return [
        transitions.observations,
        transitions.state,
        transitions.actions,
        transitions.rewards,
        transitions.terminated,
    ]


def dated(*days):
    return re.sub(r"(?m)^(\d),(\d),", lambda m: f"{m[1]},{days[int(m[2]) - 1]},", CLEAN)


def test_no_step_crosses_episodes_and_short_or_last_steps_are_kept(read):
    data = read(CLEAN)
    assert data.schema.actions == ("high", "low")
    np.testing.assert_equal(
        data.observations[data.state], [[1500.5, 1], [np.nan, 1], [0.25, 0], [-3, 0], [4, 1]]
    )
    assert data.observations[data.next_state[-2]].tolist() == [4, 1]
    assert data.episode.tolist() == [0, 0, 1, 2, 2]
    assert data.terminated.tolist() == [False, True, True, False, False]
    assert data.truncated.tolist() == data.censored.tolist() == [False] * 4 + [True]
    assert data.rewards.sum() == 3.25
    assert data.followed().truncated.tolist() == [False, False, False, True]


EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.mark.parametrize(
    "text",
    [
        EUROPEAN,
        EUROPEAN.replace("1500,5", "1.500,5"),
        "sep=;\r\n" + EUROPEAN.replace("\n", "\r\n"),
        CLEAN.replace("1500.5", '"1,500.50"').replace("2.25", "$2.25"),
        "\ufeff" + CLEAN,
        CLEAN.upper(),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", " , "),
        "Ward log, with action and reward\n\n" + CLEAN,
        CLEAN.replace("\n", "\n\n,,,,,,\n"),
        CLEAN.replace("true", "yes").replace("false", ""),
        CLEAN.replace(",,", ",N/A,").replace("4,icu", "4,ICU"),
        CLEAN.replace("episode,step", "Episode ID,t").replace("terminated", "Done"),
        "".join(f"{i or ''},{line}\n" for i, line in enumerate(CLEAN.splitlines())),
        dated("2024-01-31", "2024-02-01"),
        dated("31/01/2024", "01/02/2024"),
        dated("1/31/24 11:00 PM", "2/1/24 1:00 AM"),
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_result(read, text):
    np.testing.assert_equal(numbers(read(text)), numbers(read(CLEAN)))


@given(st.permutations(range(5)))
def test_the_order_of_rows_does_not_matter(order):
    frame = pl.read_csv(CLEAN.encode())
    np.testing.assert_equal(
        *(numbers(basisforge.read_transitions(f)) for f in (frame, frame[order]))
    )


def column(name, *cells):
    return "".join(
        f"{line},{cell}\n" for line, cell in zip(CLEAN.splitlines(), (name, *cells), strict=True)
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("high,2.25", ",2.25"), "row 3, column 'action': the action is missing"),
        (CLEAN.replace("2.25", ""), "row 3, column 'reward': the reward is missing"),
        ("Title\n\n" + CLEAN.replace("0.25", "inf"), "row 6, column 'dose'"),
        (CLEAN.replace("2.25", "two"), "row 3, column 'reward': 'two' is not a number"),
        (CLEAN.replace("0,true", "0,maybe"), "row 4, column 'terminated': 'maybe' is neither"),
        (CLEAN.replace("3,2,", "3,1,"), "row 6, column 'step': the episode has the step 1 twice"),
        (CLEAN.replace("-1,false", "-1,true"), "row 3, column 'episode': episode 1 goes on after"),
        (CLEAN.replace("terminated", "flag"), "Use `--ends terminated`"),
        (CLEAN.replace("reward", "gain"), "no column is the reward"),
        (CLEAN.replace("ward,action", "dose,action"), "two columns are named 'dose'"),
        (CLEAN.replace("0,true", "0,true,9"), "row 4 has 8 cells"),
        (
            column("propensity", *[-0.7] * 5),
            "row 2, column 'propensity': -0.7 looks like a log-prob",
        ),
        (column("legal_actions", "low", "low", *["low high"] * 3), "row 3, column 'legal_actions'"),
        (dated("01/02/2024", "02/01/2024"), "say which with `--date-format`"),
        ("x;action;reward;done\n1.234;a;1;1\n", "say which with `--decimal`"),
        (CLEAN.replace("icu", "é").encode("cp1252"), "`--encoding`"),
        (
            "x,action,reward,done\n" + "".join(f"1,{i / 7},1,1\n" for i in range(99)),
            "continuous action",
        ),
        (
            "x,action,reward,done\n" + "".join(f"1,{i},1,1\n" for i in range(501)),
            "limit of 500 actions",
        ),
        ("", "the file is empty"),
        (CLEAN.splitlines()[0], "the table has no rows"),
    ],
)
def test_bad_input_is_refused_with_its_place_and_cause(read, text, message):
    with pytest.raises(InputError, match=f"log.csv: .*{re.escape(message)}"):
        read(text)


def test_options_settle_what_a_file_leaves_open(read):
    text = (
        CLEAN.replace("reward", "gain")
        .replace("icu", "é")
        .replace("terminated", "note")
        .encode("cp1252")
    )
    data = read(
        text,
        columns={"reward": "Gain"},
        ignore=["note"],
        ends="terminated",
        encoding="cp1252",
        cuts={"DOSE": [5, 1]},
    )
    assert (len(data), data.terminated.sum()) == (5, 3)
    assert (data.schema.columns[0].cuts, data.schema.columns[1].labels) == (
        (1, 5),
        ("general", "é"),
    )


@pytest.mark.parametrize(
    ("spelled", "labels"),
    [(("0", "5"), (0, 5)), (("007", "7"), ("007", "7")), (("P", "p"), ("P", "p"))],
)
def test_labels_come_back_as_spelled_with_no_phantoms(read, spelled, labels):
    assert (
        read(CLEAN.replace("low", spelled[0]).replace("high", spelled[1])).schema.actions == labels
    )


def test_a_gap_in_the_steps_is_not_a_transition(read):
    text = "episode,step,x,action,reward,done\n" + "".join(
        f"0,{t},{t},a,1,0\n" for t in (0, 1, 2, 5, 6)
    )
    data = read(text).followed()
    assert data.observations[data.state].ravel().tolist() == [0, 1, 5]
    assert len(read(text, gaps="ignore").followed()) == 4


def test_an_automatic_reset_is_not_a_transition(read):
    data = read(
        "x,action,reward,terminated,truncated\n0,a,1,0,0\n1,a,1,0,1\n7,a,1,0,0\n8,a,1,1,0\n"
    ).followed()
    steps = data.observations[data.next_state] - data.observations[data.state]
    assert (data.episodes, steps[~data.terminated].ravel().tolist()) == (2, [1, 1])


def test_without_an_episode_column_episodes_break_where_the_next_state_does_not_follow(read):
    data = read("State,Action,NextState,Reward\na,l,b,0\nb,r,c,1\na,r,c,0\n", ends="terminated")
    assert data.terminated.tolist() == [False, True, True]


def test_inspect_points_out_time_limits_identifiers_and_leaks():
    episode = np.repeat(np.arange(30), 10)
    gain = np.random.default_rng(0).normal(size=300)
    frame = pl.DataFrame(
        {
            "episode": episode,
            "bed": episode * 7,
            "profit": 3 * gain,
            "x": np.arange(300) % 10,
            "action": 1,
        }
        | {"name": [f"p{e}" for e in range(300)], "reward": gain, "done": np.arange(300) % 10 == 9}
    )
    found = basisforge.inspect(basisforge.read_transitions(frame))
    assert len(found["notes"]) == 3
    for words in (
        "looks like a time limit",
        "'bed' looks like an identifier",
        "'profit' gives away the reward",
    ):
        assert words in " ".join(found["notes"])
    assert found["columns"]["name"].startswith("left out")
    assert found["observation"][2] == {
        "name": "x",
        "kind": "number",
        "missing": 0,
        "min": 0,
        "max": 9,
        "mean_change": 1,
    }


def test_of_very_many_labels_the_common_ones_get_features_and_all_keep_their_meaning():
    names = [f"s{i}" for i in range(400)] + [f"s{i}" for i in range(100, 400)]
    frame = pl.DataFrame({"state": names, "action": 0, "reward": 1, "done": 1})
    data = basisforge.read_transitions(frame)
    assert [
        data.schema.columns[0].labels[int(code)] for code in data.observations[data.state, 0]
    ] == names
    features = (
        basisforge.FixedBasis().fit(basisforge.read_transitions(frame, min_episodes=1)).features
    )
    assert set(features.names(data.schema)) == {f"state = s{i}" for i in range(100, 400)}


PUMPS = "Pump ID,day,x,action,reward\n" + "".join(
    f"P{pump},2024-01-0{day},{day},run,1\n" for pump in (1, 2) for day in (3, 2, 1)
)


def test_rows_that_seem_to_have_an_episode_or_an_order_are_not_joined_as_they_come(read):
    with pytest.raises(InputError, match="'Pump ID' looks like an episode's name"):
        read(PUMPS, ends="truncated")
    roles = {"episode": "Pump ID"}
    with pytest.raises(InputError, match="row 3, column 'day': '2024-01-02' is earlier"):
        read(PUMPS, ends="truncated", columns=roles)
    data = read(PUMPS, ends="truncated", columns=roles | {"step": "day"})
    assert data.observations[data.state].ravel().tolist() == [1, 2, 3, 1, 2, 3]
    assert read(PUMPS, ends="truncated", categorical=["Pump ID"], ignore=["day"]).episodes == 1


def test_an_id_that_comes_back_after_an_end_is_an_observation(read):
    data = read("cell_id,action,reward,done\n" + "1,go,0,0\n2,go,1,1\n" * 3)
    assert data.observations[data.state].ravel().tolist() == [1, 2] * 3
