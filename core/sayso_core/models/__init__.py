"""What agents and their models are given, and what they give back."""
