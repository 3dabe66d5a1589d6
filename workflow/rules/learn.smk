rule learn:
    """Learn one method's policy from each sample of a batch."""
    input:
        unpack(lambda wildcards: plan.inputs("learn", wildcards.key)),
    output:
        directory(plan.result("learn")),
    log:
        plan.log("learn"),
    conda:
        "../envs/jobs.yaml"
    threads: learning_threads
    resources:
        mem_mb=lambda wildcards, attempt, threads: threads
        * plan.memory("learn", wildcards.key, attempt),
        runtime=lambda wildcards, attempt: plan.minutes("learn", wildcards.key, attempt),
    params:
        start=START_JOB,
    shell:
        RUN_STAGE
