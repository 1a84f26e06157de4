"""Observing the rows that a batch changes, and comparing them with its review."""
