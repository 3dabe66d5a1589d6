"""Logs that other tools store as arrays. Each becomes a table, and is checked as one."""
