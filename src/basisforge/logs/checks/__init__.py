"""What would make a result from a log wrong, though the log can be read."""
