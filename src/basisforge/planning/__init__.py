"""From a config to the jobs that Snakemake runs, and where their results go."""
