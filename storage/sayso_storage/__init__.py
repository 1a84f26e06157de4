"""All SQL and Redis."""
