import re

import pytest

from basisforge import InputError
from basisforge.planning.layout import folder_name
from basisforge.planning.planner import make_plan

GOOD = {"source": {"domain": "maze"}, "methods": {"m": {"learner": "mhpi"}}}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"run": 3}, "experiments.e: unknown key 'run'. Did you mean 'runs'?"),
        ({"runs": 0}, "experiments.e.runs: Input should be greater than or equal to 1, not 0"),
        ({"source": {"domain": "mase"}}, "unknown domain 'mase'. Did you mean 'maze'? Valid: maze"),
        ({"source": {"domain": "maze", "noise": 20}}, "source.noise: Input should be less than"),
        (
            {"source": {"domain": "maze", "blocks": 3}},
            "unknown key 'blocks'. Valid: horizon, noise",
        ),
        ({"source": {"domain": "maze", "log": "a.csv"}}, "exactly one of the keys"),
        ({"source": {"log": "absent.csv"}}, "absent.csv: no such file"),
        ({"source": {"gymnasium": "Absent-v0"}}, "cannot make the environment 'Absent-v0'"),
        ({"samples": {"steps": [5], "episodes": [5]}}, "`steps` or `episodes`, not both"),
        (
            {"methods": {"m": {}}},
            "methods.m: a method needs a `learner`, or your own `policy`. Valid: mhpi",
        ),
        ({"methods": {"m": {"learner": "mhpi", "etta": 1}}}, "Did you mean 'eta'?"),
        (
            {"methods": {"m": {"learner": "lspi", "preset": "best"}}},
            "should be 'paper', not 'best'",
        ),
    ],
)
def test_a_mistake_is_named_with_what_would_be_valid(change, message):
    with pytest.raises(InputError, match=re.escape(message)):
        make_plan({"experiments": {"e": GOOD | change}})


def test_a_mistake_stops_the_workflow_before_any_job(workflow, tmp_path):
    done = workflow(tmp_path, {"experiments": {"e": GOOD | {"runs": "many"}}}, status=2)
    assert "experiments.e.runs" in done.stderr
    assert "Traceback" not in done.stderr
    assert not (tmp_path / "results").exists()


def test_labels_get_distinct_folders_that_stay_inside_the_output():
    labels = ["mhpi", "MHPI", "a b", "a_b", "../up", "$(x)", "é", "è", "", "-rf", "x" * 300]
    names = list(map(folder_name, labels))
    assert len({name.casefold() for name in names}) == len(labels)
    assert all(re.fullmatch(r"[a-z0-9_-]{1,70}", name) for name in names)
    assert names[0] == "mhpi"


def test_letter_case_in_keys_and_fixed_words_changes_no_job():
    method = {"Learner": "mhpi", "Preset": "Paper", "Burn-In": 5}
    typed = {"Source": {"Domain": "maze"}, "Methods": {"m": method}}
    plain = GOOD | {"methods": {"m": {"learner": "mhpi", "preset": "paper", "burn_in": 5}}}
    assert make_plan({"Experiments": {"e": typed}}) == make_plan({"experiments": {"e": plain}})


def test_a_repeated_label_is_refused(command, tmp_path):
    (tmp_path / "twice.yaml").write_text("experiments:\n  e: {runs: 1}\n  e: {runs: 2}\n")
    assert "'e' is given twice" in command("run", "twice.yaml", cwd=tmp_path, status=2).stderr
