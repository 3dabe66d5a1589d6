"""Choosing among a learner's candidate policies."""
