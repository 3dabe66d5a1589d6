"""Readers of tables and of other tools' files, and what they found."""
