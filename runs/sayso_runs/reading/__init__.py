"""Finding runs, and reading the rows that they change."""
