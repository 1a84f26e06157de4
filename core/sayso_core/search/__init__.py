"""Finding runs: the terms that a run is indexed by, and the searches that match them."""
