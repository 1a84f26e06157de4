"""A halt covers a run's requester and its caller's token, also in runs that are open already."""

from sayso_storage.record.migrations.ddl import on_postgres, run

revision = "0007"
down_revision = "0006"

# PostgreSQL's JSON operators refuse a document that holds an escaped NUL anywhere.
ON_POSTGRES = r"""(CAST(replace(request, '\u0000', '\u0020') AS json) -> 'principal' ->> 'name')"""
ON_SQLITE = "json_extract(request, '$.principal.name')"


def upgrade() -> None:
    caller = ON_POSTGRES if on_postgres() else ON_SQLITE
    run(
        f"""UPDATE sayso.runs SET agents = agents || '\t' || requester || '\t\t' || {caller} || '\t'
            WHERE state IN ('queued', 'parked', 'approved')"""
    )
