"""Changes, rulings, and the review that people answer."""
