"""Logs that are tables, with a row for each decision."""
