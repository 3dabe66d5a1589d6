"""Stage 2: finding a feature map, and with it a policy."""
