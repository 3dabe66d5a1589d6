rule figures:
    """Draw one experiment's figures."""
    input:
        unpack(lambda wildcards: plan.inputs("figures", wildcards.key)),
    output:
        report(directory(plan.result("figures")), patterns=["{name}.png"], category="{key}"),
    log:
        plan.log("figures"),
    conda:
        "../envs/jobs.yaml"
    threads: 1
    resources:
        mem_mb=lambda wildcards, attempt: plan.memory("figures", wildcards.key, attempt),
        runtime=lambda wildcards, attempt: plan.minutes("figures", wildcards.key, attempt),
    params:
        start=START_JOB,
    shell:
        RUN_STAGE


rule report:
    """Join the figures and tables into one page."""
    input:
        unpack(lambda wildcards: plan.inputs("report", "all")),
    output:
        report(plan.result("report"), category="Summary"),
    log:
        plan.log("report", "all"),
    localrule: True
    conda:
        "../envs/jobs.yaml"
    params:
        start=START_JOB,
    shell:
        RUN_STAGE
