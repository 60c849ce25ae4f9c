# snakemake --use-conda --profile workflow/profiles/slurm        See docs/cluster.md.
# The rules ask for a whole node, a GPU, memory and time; `cluster:` in the config says where.
executor: slurm
jobs: 16
# A job that the scheduler killed keeps the cells that it finished, and asks for more next time.
retries: 2
latency-wait: 60
# squeue works without accounting. On a cluster that has sacct, you may delete this line.
slurm-status-command: squeue
slurm-init-seconds-before-status-checks: 2
seconds-between-status-checks: 2
# default-resources:
#   slurm_account: my-project
