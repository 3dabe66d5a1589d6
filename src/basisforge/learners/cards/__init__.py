"""Searching for a card by simulated annealing, with a dense policy or an expert as teacher."""
