"""The dense policies from which cards are learned."""
