"""Building a review, and storing a large one in pages."""
