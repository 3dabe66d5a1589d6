rule figures:
    """Draw one experiment's figures."""
    input:
        unpack(lambda wildcards: plan.inputs("figures", wildcards.key)),
    output:
        directory(plan.result("figures")),
    log:
        plan.log("figures"),
    conda:
        "../../environment.yml"
    params:
        python=PYTHON,
    shell:
        RUN_STAGE


rule report:
    """Join the figures and tables into one page."""
    input:
        unpack(lambda wildcards: plan.inputs("report", "all")),
    output:
        plan.result("report"),
    log:
        plan.log("report", "all"),
    conda:
        "../../environment.yml"
    params:
        python=PYTHON,
    shell:
        RUN_STAGE
