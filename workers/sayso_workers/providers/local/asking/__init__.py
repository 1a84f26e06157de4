"""Asking the requester when a request is unclear, and reading the answer."""
