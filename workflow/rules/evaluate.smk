rule evaluate:
    """Score a batch of policies on episodes that no learner saw."""
    input:
        unpack(lambda wildcards: plan.inputs("evaluate", wildcards.key)),
    output:
        plan.result("evaluate"),
    log:
        plan.log("evaluate"),
    conda:
        "../envs/jobs.yaml"
    threads: 1
    resources:
        mem_mb=lambda wildcards, attempt: plan.memory("evaluate", wildcards.key, attempt),
        runtime=lambda wildcards, attempt: plan.minutes("evaluate", wildcards.key, attempt),
    params:
        start=START_JOB,
    shell:
        RUN_STAGE


rule metrics:
    """Gather every score into one table."""
    input:
        unpack(lambda wildcards: plan.inputs("metrics", "all")),
    output:
        report(plan.result("metrics"), category="Summary"),
    log:
        plan.log("metrics", "all"),
    localrule: True
    conda:
        "../envs/jobs.yaml"
    params:
        start=START_JOB,
    shell:
        RUN_STAGE
