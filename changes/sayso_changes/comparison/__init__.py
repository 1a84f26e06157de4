"""Turning a rehearsal into a review and its pins, and holding the commit to them."""
