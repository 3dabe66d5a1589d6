"""Stage 1: gathering transitions from a simulator."""
