"""Stage 4: one experiment's figures, and its part of the report."""

import json
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from basisforge.foundation.files import atomic, write_text
from basisforge.planning.layout import folder_name, method_batches, run_file
from basisforge.planning.plan import Plan
from basisforge.planning.sources import simulator_from
from basisforge.policy.linear import load_policy
from basisforge.report.experiment import experiment_figures
from basisforge.report.log_figures import log_figures
from basisforge.report.log_summary import log_summary
from basisforge.report.results import Method, Results
from basisforge.report.style import save_figures
from basisforge.report.tables import experiment_summary
from basisforge.stages.metrics import read_scores
from basisforge.transitions.streaming import open_transitions


def run(job: SimpleNamespace) -> None:
    methods = {
        label: Method(label, folder_name(label), colour)
        for label, colour in zip(job.methods, job.colours, strict=True)
    }
    verdicts: dict[str, Any] = {}
    for label, scores in read_scores(job.output, job.experiment, vars(job)):
        verdicts.setdefault(label, scores.get("verdict"))
        for metric, value in scores["metrics"].items():
            methods[label].scores.setdefault(metric, {}).setdefault(scores["samples"], []).append(
                value
            )
    for label, size, key, runs in method_batches(job.experiment, vars(job)):
        policies = methods[label].policies
        for number in runs if size == job.sizes[-1] else ():
            # Chains are pooled over the runs. Of any other learner the first run is shown.
            if not policies or "chain" in policies[0].diagnostics:
                policies.append(
                    load_policy(run_file(Plan(job.output).result("learn", key), number))
                )
    domain = simulator_from(job.source if "domain" in job.source else None)
    sample = open_transitions(job.sample)
    results = Results(job.experiment, job.source, job.unit, domain, sample, list(methods.values()))
    with atomic(job.result) as folder:
        figures = save_figures(experiment_figures(results), folder, job.formats, job.dpi)
        logs = []
        for method in (method for method in methods.values() if verdicts[method.label]):
            found = log_summary(method.policies[0], sample, verdicts[method.label])
            drawn = save_figures(
                log_figures(found, f"-{method.file_stem}"), folder, job.formats, job.dpi
            )
            logs.append(found | {"label": method.label, "figures": drawn})
        summary = experiment_summary(results) | {"figures": figures, "logs": logs}
        write_text(Path(folder, "summary.json"), json.dumps(summary, indent=1))
