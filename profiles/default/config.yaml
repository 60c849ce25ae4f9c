# Snakemake applies this profile by itself, because it lies beside the Snakefile.
scheduler: greedy
scheduler-subsample: 50
# The timed jobs print their own progress.
quiet: [rules, host, progress]
# benchgrid takes a lock of its own, which kill -9 cannot leave behind.
nolock: true
rerun-incomplete: true
