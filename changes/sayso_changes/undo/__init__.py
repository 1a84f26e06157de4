"""Undoing an executed run."""
