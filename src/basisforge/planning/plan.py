"""The plan that the Snakefile reads: each job's settings, and the files that it takes and gives."""

import hashlib
import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple

from basisforge.planning.jobs import Job

RESULTS = {
    "collect": "transitions/{key}",
    "learn": "policies/{key}",
    "evaluate": "scores/{key}.json",
    "metrics": "metrics.csv",
    "figures": "figures/{key}",
    "report": "report.html",
}


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


class Planned(NamedTuple):
    settings: str  # the job, as JSON
    digest: str
    results: list[str]  # of the jobs before it
    files: list[str]  # the user's own
    megabytes: float  # of one sample
    runs: int


@dataclass
class Plan:
    output: str
    jobs: dict[str, dict[str, Planned]] = field(default_factory=lambda: {s: {} for s in RESULTS})
    # The files, and the libraries' versions, that it was made from.
    watched: list[str] = field(default_factory=list, compare=False)
    versions: dict[str, str] = field(default_factory=dict, compare=False)

    def add(
        self,
        stage: str,
        key: str,
        job: Job,
        after: Sequence[tuple[str, str]] = (),
        files: Iterable[str] = (),
        megabytes: float = 0,
    ) -> None:
        """Add a job that reads the results of the jobs `after`, and a user's `files`.

        `megabytes` is the size of one sample, and is passed on to the jobs that follow.
        """
        earlier = [self.jobs[each][name] for each, name in after]
        upstream = _digest("".join(each.digest for each in earlier))
        result = self.result(stage, key)
        job = replace(job, stage=stage, output=self.output, result=result, upstream=upstream)
        text = json.dumps(asdict(job), sort_keys=True, default=str)
        results = [self.result(*each) for each in after]
        megabytes = max([megabytes, *(each.megabytes for each in earlier)])
        self.jobs[stage][key] = Planned(
            text, _digest(text), results, list(files), megabytes, job.run_count
        )

    def threads(self, key: str, cores: int) -> int:
        """Return how many runs a job learns at once: more than one only if jobs are few."""
        jobs = self.jobs["learn"]
        return min(jobs[key].runs, cores, math.ceil(2 * cores / len(jobs)))

    def memory(self, stage: str, key: str, attempt: int) -> int:
        return round(2 ** (attempt - 1) * (1000 + 8 * self.jobs[stage][key].megabytes))

    def minutes(self, stage: str, key: str, attempt: int) -> int:
        job = self.jobs[stage][key]
        each = (2 + job.megabytes / 10) * (1 if stage == "learn" else 0.25)
        return round(2 ** (attempt - 1) * (10 + job.runs * each))

    def result(self, stage: str, key: str = "{key}") -> str:
        return f"{self.output}/{RESULTS[stage].format(key=key)}"

    def log(self, stage: str, key: str = "{key}") -> str:
        return f"{self.output}/logs/{stage}/{key}.log"

    def settings_file(self, stage: str = "{stage}", key: str = "{key}", digest: str = "") -> str:
        """Return a path that changes with the settings, so that no record of a run is needed."""
        return f"{self.output}/.jobs/{stage}/{key}/{digest or self.jobs[stage][key].digest}.json"

    def inputs(self, stage: str, key: str) -> dict[str, Any]:
        return {
            "settings": self.settings_file(stage, key),
            "results": self.jobs[stage][key].results,
        }
