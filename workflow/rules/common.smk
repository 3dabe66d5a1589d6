wildcard_constraints:
    key=r"[\w-]+(/[\w-]+){0,3}",
    stage="[a-z]+",
    digest="[0-9a-f]{16}",


def settings_trigger(wildcards):
    """Snakemake remakes a missing file only if an input is newer than the results that follow it."""
    return ancient(CLOCK) if Path(plan.settings_file(**wildcards)).exists() else CLOCK
