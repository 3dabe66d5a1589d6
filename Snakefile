# collect -> learn -> evaluate -> figures. See docs/workflow.md.

import sys
from pathlib import Path

from snakemake.utils import min_version

from basisforge.stages.launch import load_plan
from basisforge.planning.plan_cache import CLOCK

min_version("9.27")

plan = load_plan(config, workflow.configfiles)
PYTHON = Path(sys.executable)
# A failure's cause goes to the console as well as to the log.
RUN_STAGE = (
    "POLARS_MAX_THREADS={threads} {params.python:q} -m basisforge.stages {input.settings:q}"
    " {threads} 2>&1 | tee {log:q} >&2"
)


rule all:
    input:
        plan.result("metrics"),
        plan.result("report"),


include: "workflow/rules/common.smk"
include: "workflow/rules/settings.smk"
include: "workflow/rules/collect.smk"
include: "workflow/rules/learn.smk"
include: "workflow/rules/evaluate.smk"
include: "workflow/rules/figures.smk"
