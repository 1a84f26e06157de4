"""What a batch asks to have done after its commit."""
