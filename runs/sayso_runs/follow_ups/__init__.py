"""Going on from a run that has ended: answering its question, or retrying or undoing it."""
