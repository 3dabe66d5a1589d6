"""What every stage stands on: errors, settings, seeds, files and compilation."""
