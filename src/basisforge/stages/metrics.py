"""The scores of every job, gathered into `metrics.csv`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from basisforge.foundation.files import write_csv
from basisforge.planning.jobs import MetricsJob, Outline, Resources
from basisforge.planning.layout import METRICS_COLUMNS
from basisforge.planning.plan import Plan


def read_scores(output: str, experiment: Outline) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield the method and the scores of each run."""
    for method, _, key, _ in experiment.batches():
        for scores in json.loads(Path(Plan(output).result("evaluate", key)).read_bytes()):
            yield method, scores


def run(job: MetricsJob, _: Resources) -> None:
    rows = (
        (experiment.name, method, scores["samples"], scores["run"], *metric)
        for experiment in job.experiments
        for method, scores in read_scores(job.output, experiment)
        for metric in scores["metrics"].items()
    )
    write_csv(job.result, METRICS_COLUMNS, rows)
