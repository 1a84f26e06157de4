"""One file for each stage of a run. `batch.py` and the folders hold what the stages share."""
