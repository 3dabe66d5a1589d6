"""Searching for a card, with MHPI's chain and a dense policy for a teacher."""
