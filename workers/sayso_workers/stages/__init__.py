"""One file for each stage of a run. The stages share `batch`, `masking` and the folders."""
