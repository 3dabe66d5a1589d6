rule evaluate:
    """Score a batch of policies on episodes that no learner saw."""
    input:
        unpack(lambda wildcards: plan.inputs("evaluate", wildcards.key)),
    output:
        plan.result("evaluate"),
    log:
        plan.log("evaluate"),
    conda:
        "../../environment.yml"
    params:
        python=PYTHON,
    shell:
        RUN_STAGE


rule metrics:
    """Gather every score into one table."""
    input:
        unpack(lambda wildcards: plan.inputs("metrics", "all")),
    output:
        plan.result("metrics"),
    log:
        plan.log("metrics", "all"),
    conda:
        "../../environment.yml"
    params:
        python=PYTHON,
    shell:
        RUN_STAGE
