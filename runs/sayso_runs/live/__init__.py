"""Telling people and programs what happens to runs, as it happens."""
