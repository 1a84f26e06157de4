"""What can be done to a run: submit, decide, cancel, advance, and the control plane."""
