"""An audit entry for a caller who may not see its run's arguments and changes."""

from sayso_core.oversight.audit import LoggedEntry, public_part


def without_details(entry: LoggedEntry) -> LoggedEntry:
    detail = public_part(entry.kind, entry.detail)
    return entry.model_copy(update={"detail": detail, "withheld": detail != entry.detail})
