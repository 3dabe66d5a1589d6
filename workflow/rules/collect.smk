rule collect:
    """Draw a batch of samples from a simulator, or read a log."""
    input:
        unpack(lambda wildcards: plan.inputs("collect", wildcards.key)),
        # A log counts by its content, whose digest is in the settings, and not by its time stamp.
        files=lambda wildcards: ancient(plan.jobs["collect"][wildcards.key].files),
    output:
        directory(plan.result("collect")),
    log:
        plan.log("collect"),
    conda:
        "../envs/jobs.yaml"
    threads: 1
    resources:
        mem_mb=lambda wildcards, attempt: plan.memory("collect", wildcards.key, attempt),
        runtime=lambda wildcards, attempt: plan.minutes("collect", wildcards.key, attempt),
    params:
        start=START_JOB,
    shell:
        RUN_STAGE
