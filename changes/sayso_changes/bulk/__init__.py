"""Batches of more than a thousand rows, which are rehearsed, stored and committed in pages."""
