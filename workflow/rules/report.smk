rule gather_results:
    """Join the raw files onto the plan, as parquet tables."""
    input:
        invocation.plan_files,
        lambda wildcards: str(invocation.attempt.measured),
    output:
        TABLES,
    log:
        LOGS / "gather_results.log",
    localrule: True
    conda:
        driver_environment
    params:
        stage=STAGE,
        attempt=lambda wildcards: invocation.attempt.name,
        code=code_digest("results"),
    shell:
        "{params.stage} gather_results {log:q}"


rule render_report:
    """Run the report's notebook with papermill."""
    input:
        TABLES,
    output:
        page=REPORTS / "index.html",
        winners=WORK / "winners.txt",
    log:
        LOGS / "render_report.log",
    localrule: True
    conda:
        driver_environment
    params:
        stage=STAGE,
        code=code_digest("analysis", "report", "softmax", "notebooks"),
    shell:
        "{params.stage} render_report {log:q} {output.winners:q}"
