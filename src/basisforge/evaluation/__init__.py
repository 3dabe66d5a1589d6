"""Stage 3: what a policy is worth, and how sure that is."""
