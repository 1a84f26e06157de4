"""The app's own rows: exposing tables, rehearsing a batch, and holding its commit to the review."""

from sayso_changes.facade import Tables

__all__ = ["Tables"]
