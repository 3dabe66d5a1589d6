wildcard_constraints:
    key=r"[\w-]+(/[\w-]+){0,3}",
    stage="[a-z]+",
    digest="[0-9a-f]{16}",


def settings_trigger(wildcards):
    """Snakemake remakes a missing file only if an input is newer than the results that follow it."""
    return ancient(CLOCK) if Path(plan.settings_file(**wildcards)).exists() else CLOCK


def learning_threads(wildcards):
    """A cluster runs more jobs instead, unless `--set-threads` says otherwise."""
    on_this_machine = workflow.local_exec and not workflow.remote_exec
    cores = workflow.resource_settings.cores if on_this_machine else 1
    return plan.threads(wildcards.key, cores or 1)
