"""The plan that the Snakefile reads: each job's settings, and the files that it takes and gives."""

import hashlib
import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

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


@dataclass
class Plan:
    output: str
    watched: list[str] = field(default_factory=list, compare=False)  # files that it was made from
    jobs: dict[str, dict[str, dict[str, Any]]] = field(
        default_factory=lambda: {s: {} for s in RESULTS}
    )

    def add(
        self,
        stage: str,
        key: str,
        settings: Mapping[str, Any],
        after: Iterable[tuple[str, str]] = (),
        files: Iterable[str] = (),
        megabytes: float = 0,
    ) -> None:
        """Add a job that reads the results of the jobs `after`, and a user's `files`.

        `megabytes` is the size of one sample, and is passed on to the jobs that follow.
        """
        after = list(after)
        upstream = _digest("".join(self.jobs[s][k]["digest"] for s, k in after))
        places = {"stage": stage, "output": self.output, "result": self.result(stage, key)}
        text = json.dumps({**settings, **places, "upstream": upstream}, sort_keys=True, default=str)
        self.jobs[stage][key] = {
            "settings": text,
            "digest": _digest(text),
            "results": [self.result(*job) for job in after],
            "files": list(files),
            "megabytes": max([megabytes, *(self.jobs[s][k]["megabytes"] for s, k in after)]),
            "runs": len(runs) if isinstance(runs := settings.get("runs"), list) else 1,
        }

    def threads(self, key: str, cores: int) -> int:
        """Return how many runs a job learns at once: more than one only if jobs are few."""
        jobs = self.jobs["learn"]
        return min(jobs[key]["runs"], cores, math.ceil(2 * cores / len(jobs)))

    def memory(self, stage: str, key: str, attempt: int) -> int:
        return round(2 ** (attempt - 1) * (1000 + 8 * self.jobs[stage][key]["megabytes"]))

    def minutes(self, stage: str, key: str, attempt: int) -> int:
        job = self.jobs[stage][key]
        each = (2 + job["megabytes"] / 10) * (1 if stage == "learn" else 0.25)
        return round(2 ** (attempt - 1) * (10 + job["runs"] * each))

    def result(self, stage: str, key: str = "{key}") -> str:
        return f"{self.output}/{RESULTS[stage].format(key=key)}"

    def log(self, stage: str, key: str = "{key}") -> str:
        return f"{self.output}/logs/{stage}/{key}.log"

    def settings_file(self, stage: str = "{stage}", key: str = "{key}", digest: str = "") -> str:
        """Return a path that changes with the settings, so that no record of a run is needed."""
        return f"{self.output}/.jobs/{stage}/{key}/{digest or self.jobs[stage][key]['digest']}.json"

    def inputs(self, stage: str, key: str) -> dict[str, Any]:
        return {
            "settings": self.settings_file(stage, key),
            "results": self.jobs[stage][key]["results"],
        }
