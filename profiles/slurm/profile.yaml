# Needs the `slurm` extra. Add your site's account and partition under default-resources, as
# slurm_account and slurm_partition. Without an accounting database: --slurm-status-command squeue
executor: slurm
jobs: 100
retries: 2 # each attempt asks for more memory and time
latency-wait: 60
# A batch is evaluated in the job that learned it.
groups:
  learn: learning
  evaluate: learning
