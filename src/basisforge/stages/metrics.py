"""The scores of every job, gathered into `metrics.csv`."""

import csv
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from basisforge.foundation.files import write_csv
from basisforge.stages.jobs import Plan
from basisforge.stages.layout import method_batches

COLUMNS = ("experiment", "method", "samples", "run", "metric", "value")


def score_rows(
    output: str, experiment: str, outline: Mapping[str, Any]
) -> Iterator[tuple[Any, ...]]:
    for method, _, key, _ in method_batches(experiment, outline):
        with Path(Plan(output).result("evaluate", key)).open(encoding="utf-8", newline="") as file:
            for size, run, metric, value in list(csv.reader(file))[1:]:
                yield experiment, method, int(size), int(run), metric, float(value)


def run(job: SimpleNamespace) -> None:
    rows = (row for item in job.experiments.items() for row in score_rows(job.output, *item))
    write_csv(job.result, COLUMNS, rows)
