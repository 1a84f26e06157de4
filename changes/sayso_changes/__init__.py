"""The app's own rows: exposing tables, rehearsing a batch, and holding its commit to the review."""

from sayso_changes.facade import Tables
from sayso_changes.schema.snapshot import Described, describe_database

__all__ = ["Described", "Tables", "describe_database"]
