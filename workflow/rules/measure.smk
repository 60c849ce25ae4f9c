rule make_references:
    """Compute each case once in NumPy float64, for all environments."""
    input:
        ATTEMPT.jobs,
    output:
        touch(ATTEMPT.references_made),
    log:
        RULE_LOGS / "make_references.log",
    conda:
        driver_environment
    threads: invocation.whole_machine
    resources:
        **invocation.placement("cpu"),
        mem_mb=requested("mem_mb", lambda w: invocation.requests(w.attempt)["references"]),
        runtime=requested("runtime", lambda w: invocation.requests(w.attempt)["references"]),
    params:
        stage=STAGE,
    shell:
        "{params.stage} make_references {log:q}"


rule measure_on_cpu:
    """Time one round of one environment, dtype and thread count, alone on its machine."""
    input:
        ATTEMPT.references_made,
        invocation.previous_round,
    output:
        touch(ATTEMPT.job_done("cpu/{job}")),
    log:
        RULE_LOGS / "cpu" / "{job}.log",
    conda:
        # The job activates the framework's environment for its worker, a second sooner than conda.
        driver_environment
    threads: invocation.whole_machine
    resources:
        **invocation.placement("cpu"),
        mem_mb=requested("mem_mb", invocation.job),
        runtime=requested("runtime", invocation.job),
    params:
        stage=STAGE,
    shell:
        "{params.stage} measure_round {log:q} {wildcards.job:q}"


use rule measure_on_cpu as measure_on_gpu with:
    output:
        touch(ATTEMPT.job_done("gpu/{job}")),
    log:
        RULE_LOGS / "gpu" / "{job}.log",
    resources:
        **invocation.placement("gpu"),
        mem_mb=requested("mem_mb", invocation.job),
        runtime=requested("runtime", invocation.job),


rule finish_rounds:
    """Snakemake looks for no changes in a rule that waits on a checkpoint. So this one waits."""
    input:
        finished_jobs,
    output:
        touch(ATTEMPT.measured),
    localrule: True
