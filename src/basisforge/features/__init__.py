"""Maps from an observation to its features."""
