"""Alembic's entry point. Its version table is Sayso's own, apart from any that the app has."""

from alembic import context

connection = context.config.attributes.get("connection")
url = connection.engine.url if connection else context.config.attributes["url"]
on_postgres = url.get_backend_name() == "postgresql"

context.configure(
    connection=connection,
    url=url,
    version_table="alembic_version" if on_postgres else "sayso_alembic_version",
    version_table_schema="sayso" if on_postgres else None,
)
with context.begin_transaction():
    if on_postgres:
        context.execute("CREATE SCHEMA IF NOT EXISTS sayso")
    context.run_migrations()
