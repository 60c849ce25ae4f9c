# snakemake --profile workflow/profiles/slurm --use-conda      See docs/cluster.md.
executor: slurm
jobs: 16
# A job that the scheduler killed keeps the cells that it finished, and asks for more time.
retries: 2
latency-wait: 60
# squeue works without accounting. On a cluster that has sacct, you may delete this line.
slurm-status-command: squeue
slurm-init-seconds-before-status-checks: 2
seconds-between-status-checks: 2
default-resources:
  # Add slurm_account here if your cluster needs one.
  slurm_extra: "'--exclusive'"
  # No count of CPUs, so that the job's step gets all those of its node and not just one.
  cpus_per_task: -1
  tasks_per_gpu: 0
