rule gather_results:
    """Join the stored rounds onto the plan, as parquet tables."""
    input:
        ATTEMPT.schedule,
        invocation.shards,
    output:
        ATTEMPT.listing(RESULTS),
    log:
        RULE_LOGS / "gather_results.log",
    localrule: True
    conda:
        driver_environment
    params:
        stage=STAGE,
    shell:
        "{params.stage} gather_results {log:q} {wildcards.attempt}"


rule place_tables:
    """Snakemake removes a job's outputs as it starts, so the old tables go only for this move."""
    input:
        lambda wildcards: invocation.made(RESULTS),
    output:
        TABLES,
    log:
        LOGS / "rules" / "place_tables.log",
    localrule: True
    conda:
        driver_environment
    params:
        place=PLACE,
    shell:
        "{params.place} {input:q} >{log:q}"


rule render_report:
    """Run the report's notebook with papermill."""
    input:
        TABLES,
    output:
        ATTEMPT.listing(REPORTS),
    log:
        RULE_LOGS / "render_report.log",
    localrule: True
    conda:
        driver_environment
    params:
        stage=STAGE,
    shell:
        "{params.stage} render_report {log:q} {wildcards.attempt}"


use rule place_tables as place_report with:
    input:
        lambda wildcards: invocation.made(REPORTS),
    output:
        REPORTS / "index.html",
    log:
        LOGS / "rules" / "place_report.log",
