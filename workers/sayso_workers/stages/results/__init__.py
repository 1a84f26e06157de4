"""What a run gives back: the records that it read, or a question."""
