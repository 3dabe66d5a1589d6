# Snakemake applies this profile to every run, over a user's own. So it leaves `cores` to them.
rerun-incomplete: true
scheduler: greedy
