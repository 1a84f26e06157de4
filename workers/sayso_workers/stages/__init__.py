"""One file for each stage of a run, and the parts that the stages share."""
