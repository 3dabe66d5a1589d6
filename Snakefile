# collect -> learn -> evaluate -> figures. See docs/workflow.md.

import sys
from pathlib import Path

from snakemake.settings.types import DeploymentMethod
from snakemake.utils import min_version

import basisforge
from basisforge.stages.launch import FROM_ELSEWHERE, load_plan
from basisforge.planning.plan_cache import CLOCK

min_version("9.27")

plan = load_plan(config, workflow.configfiles, workflow.is_main_process)
# With `--sdm conda` a job runs the environment's Python, and is shown where basisforge is.
START_JOB = (
    ["python", "-c", FROM_ELSEWHERE, str(Path(basisforge.__file__).parents[1])]
    if DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
    else [sys.executable, "-m", "basisforge.stages"]
)
# A failure's cause goes to the console as well as to the log.
RUN_STAGE = (
    "POLARS_MAX_THREADS={threads} {params.start:q} {input.settings:q}"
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
