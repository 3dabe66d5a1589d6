"""Running a simulator: collecting samples, rolling policies out, and exact values."""
