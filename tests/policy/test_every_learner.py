"""What holds for every learner, in the library, in its export and in `predict`."""

import collections
import json
import runpy

import h5py
import numpy as np
import pandas as pd
import polars as pl
import pytest

import basisforge
from basisforge.features.layers import apply_layer
from basisforge.learners.catalogue import LEARNERS

NAME, LABELS = 'a\'"""\\\nimport os #', ["');x=1 #é", "\u2028x=cmd()", "go left"]
LABELS = sorted(label.strip() for label in LABELS)
METHODS = {name: (name, {}) for name in LEARNERS.entries} | {
    "mhpi": ("mhpi", {"proposals": 30, "eta": 1e4, "choose": "score"}),
    "ifdd": ("ifdd", {"max_features": 6}),
    "omp-td": ("omp-td", {"max_features": 3}),
    "products": ("encoder", {"products": True}),
    "supervised": ("encoder", {"k": 2, "rank": 5, "products": False}),
    **{b: ("lspi", {"basis": b, "bumps": 9}) for b in ("rbf", "polynomial", "indicators")},
}
EPISODES = 700


def cases(seed, count, wards=("icu", "general", None)):
    rng = np.random.default_rng(seed)
    return [
        {
            NAME: None if rng.random() < 0.1 else round(rng.normal(), 1),
            "ward": wards[rng.integers(len(wards))],
            "awake": bool(rng.integers(2)),
            "who": "Anonymous",
        }
        for _ in range(count)
    ]


@pytest.fixture(scope="module")
def frame():
    """Half of the people have a name, which two share, and a measurement that is theirs alone."""
    rng, rows = np.random.default_rng(0), cases(0, 3 * EPISODES)
    for number, row in enumerate(rows):
        if (person := number // 3) % 2:
            row |= {"who": f"Secret{person // 4}", NAME: round(rng.normal(), 7)}
        legal = LABELS[: 3 if row["awake"] else 2]
        action = rng.integers(len(legal))
        best = int((row[NAME] or 0) > 0) + (row["ward"] == "icu")
        row |= {"action": legal[action], "may": legal, "reward": float(action == best)}
        row["done"] = number % 3 == 2
    return pl.DataFrame(rows)


@pytest.fixture(scope="module", params=METHODS)
def saved(request, frame, tmp_path_factory):
    learner, settings = METHODS[request.param]
    result = basisforge.fit(
        frame, 0.9, learner, settings=settings, columns={"legal_actions": "may"}
    )
    result.save(folder := tmp_path_factory.mktemp("out"))
    return result.policy, folder


def test_the_library_the_file_the_export_and_predict_agree_and_obey_masks(saved):
    policy, folder = saved
    rows = cases(1, 240, ("icu", "ICU", "general", "never seen", None))
    legal = [[LABELS, LABELS[:2], LABELS[1:], LABELS[2:]][i % 4] for i in range(len(rows))]
    expected = [policy.act(row, labels) for row, labels in zip(rows, legal, strict=True)]
    assert all(action in labels for action, labels in zip(expected, legal, strict=True))
    assert len(set(expected[::4])) > 1
    masks = [[int(label in labels) for label in LABELS] for labels in legal]
    for act in (policy.act, runpy.run_path(folder / "policy.py")["act"]):
        assert list(map(act, rows, legal)) == expected
        assert list(map(act, rows, masks)) == expected
        assert [act(r, mask=np.array(m)) for r, m in zip(rows, masks, strict=True)] == expected
    table = pl.DataFrame(rows).with_columns(may=pl.Series(legal))
    table = table.select(reversed(table.columns))
    for given in (table, table.to_pandas()):
        assert (
            list(basisforge.predict(folder / "policy.h5", given)["recommended_action"]) == expected
        )


def test_no_output_holds_a_name_or_a_persons_own_value(saved, frame):
    _, folder = saved
    own = frame.filter(pl.col("who") != "Anonymous")[NAME]
    for path in filter(lambda path: path.suffix != ".png", folder.glob("*.*")):
        content = path.read_bytes()
        assert b"Secret" not in content
        assert not [
            value for value in own if len(str(value)) > 8 and f"{value},".encode() in content
        ]
    assert "fewer than 5 episodes" in json.loads((folder / "summary.json").read_text())["notes"][-1]


def test_no_stored_array_holds_a_row(saved, frame):
    policy, folder = saved
    own = frame.filter(pl.col("who") != "Anonymous")[NAME].to_numpy()
    own = own[own != own.round(5)]
    if inputs := getattr(policy.features, "inputs", None):
        rows = np.zeros((len(own), policy.schema.width))
        rows[:, 0] = own
        own = np.append(own, apply_layer(inputs, rows)[:, 1])
    stored = []
    with h5py.File(folder / "policy.h5") as file:
        file.visititems(
            lambda _, item: stored.extend(np.ravel(item) if hasattr(item, "shape") else ())
        )
    assert len(stored) > policy.weights.size
    assert not np.isin(np.round(own, 12), np.round(stored, 12)).any()


def test_a_game_may_keep_every_label_and_state(frame):
    options = {"ignore": ["may"], "learner": "lspi", "settings": {"basis": "indicators"}}
    kept, every = (basisforge.fit(frame, min_episodes=n, **options).policy for n in (5, 1))
    assert kept.schema.columns[3].labels == ("Anonymous",)
    assert len(every.schema.columns[3].labels) == 1 + EPISODES // 4
    assert every.features.learned > kept.features.learned + EPISODES


@pytest.fixture(scope="module")
def both_acts(root):
    log = basisforge.read_transitions(root / "data/cartpole.csv")
    policy = basisforge.FixedBasis(basis="polynomial").fit(log)
    exec(basisforge.export_source(policy), module := {})
    return policy.act, module["act"]


def test_a_row_is_matched_by_name_whatever_holds_it(both_acts, root):
    table = pd.read_csv(root / "data/cartpole.csv").head(60)
    ordered = table[["position", "speed", "angle", "spin"]]
    mixed = table[["spin", "reward", "angle", "position", "speed"]].rename(columns=str.title)
    named = collections.namedtuple("Row", mixed.columns)
    forms = [
        [row for _, row in mixed.iterrows()],
        list(mixed.itertuples()),
        [named(*row) for row in mixed.to_numpy()],
        list(mixed.to_records()),
        [mixed.iloc[[i]] for i in range(60)],
        list(pl.from_pandas(mixed).iter_slices(1)),
        pl.from_pandas(mixed).rows(named=True),
        [pd.Series(row) for row in ordered.to_numpy()],
    ]
    for act in both_acts:
        expected = list(map(act, ordered.to_numpy()))
        assert set(expected) == {0, 1}
        for rows in forms:
            assert list(map(act, rows)) == expected
        with pytest.raises(ValueError, match="lacks the column 'spin'"):
            act(mixed.iloc[0].drop("Spin"))
        with pytest.raises(ValueError, match="takes a number, not 'high'"):
            act([0, 0, 0, "high"])


def test_legal_is_refused_where_it_could_be_labels_or_a_mask(both_acts):
    falling_left = [0, 0, -0.1, -1]
    for act in both_acts:
        assert act(falling_left) == act(falling_left, {0, 1}) == act(falling_left, [1, 1]) == 0
        for only_right in ([1], [False, True], np.array([0, 1], np.int8)):
            assert act(falling_left, only_right) == 1
        assert act(falling_left, mask=[0, 1]) == act(falling_left, mask=[0, 1, 1]) == 1
        for either in ([0, 1], np.array([1, 0])):
            with pytest.raises(ValueError, match="could be labels or a mask"):
                act(falling_left, either)
        with pytest.raises(ValueError, match="no legal action"):
            act(falling_left, mask=[0, 0])
