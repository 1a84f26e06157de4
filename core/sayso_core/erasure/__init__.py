"""Erasing a row: which values are its own, and how stored JSON reads without them."""
