"""Paged reviews: the group of each change, and the long parts of a run's work."""

from sayso_storage.record.migrations.ddl import on_postgres, run

revision = "0009"
down_revision = "0008"

TABLES = """
ALTER TABLE sayso.changes ADD COLUMN change_group integer;
CREATE TABLE sayso.pages (
    run_id text COLLATE "C" NOT NULL,
    part text COLLATE "C" NOT NULL,
    number integer NOT NULL,
    tenant text COLLATE "C" NOT NULL,
    content text NOT NULL,
    PRIMARY KEY (run_id, part, number)
);
"""
# A page is written while its batch holds its locks, and compressing it would take longer.
POSTGRES = "ALTER TABLE sayso.pages ALTER COLUMN content SET STORAGE EXTERNAL"


def upgrade() -> None:
    run(TABLES + POSTGRES * on_postgres())
