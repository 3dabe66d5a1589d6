"""The experiments' figures and summaries, joined into `report.html`."""

import json
from pathlib import Path

from basisforge.foundation.files import write_text
from basisforge.planning.jobs import ReportJob, Resources
from basisforge.planning.layout import folder_name
from basisforge.planning.plan import Plan
from basisforge.report.page import render_page


def run(job: ReportJob, _: Resources) -> None:
    folders = [Path(Plan(job.output).result("figures", folder_name(n))) for n in job.experiments]
    experiments = [
        json.loads((folder / "summary.json").read_text(encoding="utf-8")) | {"folder": folder}
        for folder in folders
    ]
    write_text(job.result, render_page("study.html", experiments=experiments, seed=job.seed))
