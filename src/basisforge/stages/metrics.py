"""The scores of every job, gathered into `metrics.csv`."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from basisforge.foundation.files import write_csv
from basisforge.planning.layout import method_batches
from basisforge.planning.plan import Plan

COLUMNS = ("experiment", "method", "samples", "run", "metric", "value")


def read_scores(
    output: str, experiment: str, outline: Mapping[str, Any]
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield the method and the scores of each run."""
    for method, _, key, _ in method_batches(experiment, outline):
        for scores in json.loads(Path(Plan(output).result("evaluate", key)).read_bytes()):
            yield method, scores


def run(job: SimpleNamespace) -> None:
    rows = (
        (experiment, method, scores["samples"], scores["run"], *metric)
        for experiment, outline in job.experiments.items()
        for method, scores in read_scores(job.output, experiment, outline)
        for metric in scores["metrics"].items()
    )
    write_csv(job.result, COLUMNS, rows)
