"""Providers make one model call each, and import only the core."""
