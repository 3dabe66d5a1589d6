rule settings:
    """Write a job's settings under their digest, in place of any earlier ones.

    New settings make a new input, so the job reruns even if `.snakemake/` is gone.
    """
    input:
        settings_trigger,
    output:
        plan.settings_file(digest="{digest}"),
    log:
        plan.settings_file(digest="{digest}") + ".log",
    localrule: True
    conda:
        "../envs/jobs.yaml"
    params:
        text=lambda wildcards: plan.jobs[wildcards.stage][wildcards.key].settings,
    shell:
        'rm -rf -- "$(dirname -- {output:q})"/*.{{json,work}} && printf %s {params.text:q} >{output:q}'
