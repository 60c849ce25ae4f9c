# snakemake --use-conda --profile workflow/profiles/generic      See docs/cluster.md.
# For PBS Pro, Grid Engine and LSF, whichever has its commands on the PATH. To add options, such as
# an account, append them to the submit command. benchgrid sets the two variables, and cancels
# the jobs itself.
executor: cluster-generic
cluster-generic-submit-cmd: >-
  "$BENCHGRID_PYTHON" "$BENCHGRID_LAUNCH" benchgrid.execute.batch_systems submit
cluster-generic-status-cmd: >-
  "$BENCHGRID_PYTHON" "$BENCHGRID_LAUNCH" benchgrid.execute.batch_systems status
jobs: 16
# A job that the scheduler killed keeps the cells that it finished, and asks for more next time.
retries: 2
latency-wait: 60
seconds-between-status-checks: 5
