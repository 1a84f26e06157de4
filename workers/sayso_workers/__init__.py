"""Advancing runs: the actors and the loops that keep them fed."""
