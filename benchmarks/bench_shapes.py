"""What `fit` costs as a table grows in each direction: on one core, and without its start-up."""

import tempfile
from functools import cache
from pathlib import Path

from made_up_logs import decisions
from timing import in_fresh_process

COLUMNS = ("A table of", "As a multiple of", "Time", "Memory")
PAIRS = [
    ("8 further columns of 300 labels", {"labelled": 8}, "None", {}),
    ("2,000 columns", {"columns": 2000}, "5", {}),
    ("400 actions", {"actions": 400}, "3", {}),
    ("400 actions and 100 columns", {"actions": 400, "columns": 100}, "3 and 5", {}),
    (
        "One episode of 100,000 steps",
        {"rows": 10**5, "length": 10**5},
        "10,000 short ones",
        {"rows": 10**5},
    ),
    ("100,000 rows", {"rows": 10**5}, "A tenth", {}),
    ("A million rows", {"rows": 10**6}, "A tenth", {"rows": 10**5}),
    ("2,000 columns", {"columns": 2000}, "A tenth", {"columns": 200}),
    ("400 actions", {"actions": 400}, "A tenth", {"actions": 40}),
]


def measure():
    with tempfile.TemporaryDirectory() as folder:
        decisions(1000).write_csv(warming := f"{folder}/small.csv")

        @cache
        def cost(**shape):
            decisions(**shape).write_csv(path := Path(folder, "log.csv"))
            return in_fresh_process(
                f"basisforge.fit({warming!r})", f"basisforge.fit({str(path)!r})"
            )

        for name, shape, other_name, other in PAIRS:
            (seconds, peak, _), (other_seconds, other_peak, _) = cost(**shape), cost(**other)
            yield name, other_name, seconds / other_seconds, peak / other_peak
