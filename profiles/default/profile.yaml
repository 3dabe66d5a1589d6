# Snakemake applies this profile to every run. Options on the command line come first.
cores: all
rerun-incomplete: true
scheduler: greedy
