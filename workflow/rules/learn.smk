rule learn:
    """Learn one method's policy from each sample of a batch."""
    input:
        unpack(lambda wildcards: plan.inputs("learn", wildcards.key)),
    output:
        directory(plan.result("learn")),
    log:
        plan.log("learn"),
    conda:
        "../../environment.yml"
    params:
        python=PYTHON,
    shell:
        RUN_STAGE
