"""Weights for fixed features: LSPI, fitted Q and exact dynamic programming."""
