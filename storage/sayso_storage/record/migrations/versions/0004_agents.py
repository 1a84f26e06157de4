"""Conversations' memory."""

from sayso_storage.record.migrations.ddl import run

revision = "0004"
down_revision = "0003"

TABLES = """
CREATE TABLE sayso.exchanges (
    tenant text COLLATE "C" NOT NULL,
    requester text NOT NULL,
    conversation text NOT NULL,
    run_id text COLLATE "C" NOT NULL,
    at double precision NOT NULL,
    exchange text NOT NULL,
    PRIMARY KEY (tenant, requester, conversation, run_id)
);
CREATE INDEX sayso_exchanges_age ON sayso.exchanges (at);
CREATE INDEX sayso_exchanges_recent ON sayso.exchanges (tenant, at);
"""


def upgrade() -> None:
    run(TABLES)
