"""Stage 4: one experiment's figures, and its part of the report."""

import json
from pathlib import Path
from typing import Any

from basisforge.estimation.verdict import Verdict
from basisforge.foundation.files import atomic, write_text
from basisforge.planning.jobs import FiguresJob, Resources
from basisforge.planning.layout import folder_name, run_file
from basisforge.planning.plan import Plan
from basisforge.planning.sources import simulator_from
from basisforge.policy.loading import load_policy
from basisforge.policy.matching import in_own_terms
from basisforge.report.experiment import experiment_figures
from basisforge.report.log_figures import log_figures
from basisforge.report.log_summary import log_summary
from basisforge.report.results import Method, Results, Swept
from basisforge.report.style import save_figures
from basisforge.report.tables import experiment_summary
from basisforge.stages.metrics import read_scores
from basisforge.transitions.streaming import open_transitions


def run(job: FiguresJob, _: Resources) -> None:
    outline, sample = job.experiment, open_transitions(job.sample)
    methods = {
        label: Method(label, folder_name(label), job.colours[label]) for label in outline.methods
    }
    for label, (name, values) in outline.sweeps.items():
        methods[label].swept = Swept(name, values)
    verdicts: dict[str, Any] = {}
    for label, scores in read_scores(job.output, outline):
        verdicts.setdefault(label, scores.get("verdict"))
        if scores["run"] == 0:  # and last at the largest size
            methods[label].against = scores.get("against")
        if scores.get("trouble") and scores["samples"] == outline.sizes[-1]:
            methods[label].troubles.append(scores["trouble"])
        if scores.get("by_size") and scores["samples"] == (outline.sizes[-1] or sample.total_steps):
            methods[label].by_size.append(scores["by_size"])
        for metric, value in scores["metrics"].items():
            by_size = methods[label].scores.setdefault(metric, {})
            by_size.setdefault(scores["samples"], []).append(value)
    _load_policies(job, methods)
    domain = simulator_from(outline.source if "domain" in outline.source else None)
    sizes = [size or sample.total_steps for size in outline.sizes]
    facts = outline.name, outline.source, outline.unit, domain, sample
    results = Results(*facts, list(methods.values()), sizes, outline.runs)
    with atomic(job.result) as folder:
        figures = save_figures(experiment_figures(results), folder, job.formats, job.dpi)
        logs = []
        for method in (method for method in methods.values() if verdicts[method.label]):
            given = outline.methods[method.label]
            policy = in_own_terms(given.policy if given else method.policies[0], sample.schema)
            found = log_summary(policy, sample, Verdict.from_json(verdicts[method.label]))
            drawings = log_figures(found, f"-{method.file_stem}")
            drawn = save_figures(drawings, folder, job.formats, job.dpi)
            logs.append(found | {"label": method.label, "figures": drawn})
        summary = experiment_summary(results) | {
            "against": outline.against,
            "figures": figures,
            "logs": logs,
        }
        write_text(Path(folder, "summary.json"), json.dumps(summary, indent=1))


def _load_policies(job: FiguresJob, methods: dict[str, Method]) -> None:
    """Chains and learning curves are pooled over the runs. Otherwise the first run is shown."""
    for label, size, key, runs in job.experiment.batches():
        method, folder = methods[label], Plan(job.output).result("learn", key)
        if given := job.experiment.methods[label]:
            method.settings = vars(given)
        elif size == job.experiment.sizes[-1]:
            for number in runs:
                if not method.policies or method.policies[0].chain or method.curves:
                    method.policies.append(policy := load_policy(run_file(folder, number)))
                    if len(curve := policy.diagnostics.get("curve", ())):
                        method.curves.append(curve)
            method.settings = method.policies[0].provenance["settings"]
