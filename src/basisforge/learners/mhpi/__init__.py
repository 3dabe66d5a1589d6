"""Metropolis-Hastings policy iteration (Geramifard, Tellex, Wingate, Roy and How, 2012)."""
