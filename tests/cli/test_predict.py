"""`predict` gives back the user's table, and only a formula is escaped."""

import csv
import datetime

import openpyxl
import polars as pl
import pytest

import basisforge
from basisforge.foundation.files import inert
from basisforge.logs.tables.writing import csv_bytes, write_table

KEPT = ["+44 20 7946 0000", "+44 (0)20", "-$5.00", "+5 mg/kg", "-1e-5", "-", "007", "a=b", "-12,5%"]
RUN = ["=1+1", " =A1", "@SUM(1)", "+A1", "-2+3", "-$A$1", "+cmd|' /C calc'!A0", "-(1)", "+1 &x(1)"]


@pytest.fixture
def card(tmp_path):
    (tmp_path / "card.txt").write_text('if x >= 0.7: "+5 mg"\notherwise: hold')
    return tmp_path / "card.txt"


@pytest.mark.parametrize("kind", [pl.String, pl.Categorical])
def test_only_what_a_spreadsheet_would_run_is_escaped(kind):
    text = csv_bytes(pl.DataFrame({"cell": pl.Series(KEPT + RUN, dtype=kind)}), ",").decode()
    expected = KEPT + [f"'{cell}" for cell in RUN]
    assert [cell for (cell,) in csv.reader(text.splitlines()[1:])] == expected
    assert list(map(inert, KEPT + RUN)) == expected


@pytest.mark.filterwarnings("ignore:1 rows are empty")
@pytest.mark.parametrize(
    ("text", "actions"),
    [
        ('x\n1.5\n""\n0.5\n', ["+5 mg", "hold", "hold"]),
        ("id,x\n1,1.50\n,\n3,0.7\n\n\n", ["+5 mg", "hold", "+5 mg"]),
    ],
)
def test_every_row_comes_back_in_its_place(card, tmp_path, text, actions):
    (tmp_path / "cases.csv").write_text(text)
    assert (
        basisforge.predict(card, tmp_path / "cases.csv")["recommended_action"].to_list() == actions
    )


def test_a_workbook_keeps_its_codes_and_its_text_stays_text(command, card, tmp_path):
    sheet = (book := openpyxl.Workbook()).active
    for row in (["id", "note", "x"], [7, "=1+1", 0.9]):
        sheet.append(row)
    sheet["A2"].number_format, sheet["B2"].data_type = "00000", "s"
    book.save(tmp_path / "cases.xlsx")
    command("predict", card, tmp_path / "cases.xlsx", "--out", tmp_path / "advice.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "advice.xlsx").active[2]
    assert [cell.value for cell in cells] == ["00007", "=1+1", 0.9, "+5 mg"]
    assert cells[1].data_type == "s"
    refused = command(
        "predict", card, tmp_path / "cases.xlsx", "--out", tmp_path / "a.pdf", status=2
    )
    assert "cannot be written" in refused.stderr


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("a.parquet", pl.read_parquet),
        ("a.jsonl", pl.read_ndjson),
        ("a.tsv", lambda path: pl.read_csv(path, separator="\t")),
        ("a.CSV.gz", lambda path: pl.read_csv(path.read_bytes())),
    ],
)
def test_the_name_gives_the_format(tmp_path, name, read):
    frame = pl.DataFrame({"note": ["a,b", None], "x": [0.5, 2.0]})
    write_table(frame, tmp_path / name, "|")
    assert read(tmp_path / name).equals(frame)


def test_a_duration_is_written():
    assert b"1 day" in csv_bytes(pl.DataFrame({"stay": [datetime.timedelta(1)]}), ",")


def test_missing_history_is_named_and_the_logs_own_interval_decides_a_gap(tmp_path):
    rules = 'if "previous x" is missing: new\notherwise: known'
    settings = "episode column: id\nstep column: day\nfirst step: 0\nstep interval: 1"
    (tmp_path / "card.txt").write_text(f"{settings}\n{rules}")
    cases = pl.DataFrame({"id": [1, 1, 2], "day": [0, 3, 2], "x": 1.0})
    with pytest.warns(UserWarning, match="the history of 1 episodes is missing"):
        advice = basisforge.predict(tmp_path / "card.txt", cases)
    assert set(advice["recommended_action"]) == {"new"}


def test_a_folder_that_cannot_be_written_is_refused_before_the_log_is_read(command):
    refused = command("fit", "absent.csv", "--out", "/proc/out", status=2)
    assert "/proc/out cannot be written" in refused.stderr
