"""Fixtures for testing an app. Pytest loads this in every project, so it imports nothing else."""
