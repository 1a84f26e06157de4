"""Logical replication that would take in Sayso's tables without anyone having chosen that."""

from sayso_storage.database import Database


def problem(database: Database) -> str | None:
    """Return what would go wrong if Sayso added a table, with the ways forward."""
    query = database.driver.covering_publications
    if not (names := [name for (name,) in database.read(query)] if query else []):
        return None
    return (
        f"The publication {', '.join(names)} takes in every table that Sayso adds. Replication "
        "stops at a table that a subscriber lacks, and Sayso's record holds secrets. Either "
        "replace it with a publication FOR TABLES IN SCHEMA of your own schemas, or create "
        "Sayso's tables, empty, on each subscriber and then run the output of "
        "`sayso migrate --sql` here."
    )
