"""Running a batch, and observing the rows that it changes."""
