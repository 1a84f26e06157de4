"""Sayso as its manual recommends: each batch is rehearsed, and its review shows every row."""

from sqlalchemy import Column, Integer, MetaData, Table, bindparam, insert, update

from sayso import App, Context
from sayso_driver import SaysoPeer, app_with_stub_model
from workload import Config, Peer

PROCESSES = (2, 2)
IN_FLIGHT = 256

metadata = MetaData()
accounts = Table(
    "accounts", metadata, Column("id", Integer, primary_key=True), Column("balance", Integer)
)
ledger = Table("ledger", metadata, Column("run_id", Integer))

CREDIT = (
    update(accounts)
    .where(accounts.c.id == bindparam("account"))
    .values(balance=accounts.c.balance + bindparam("amount"))
)
RECORD = insert(ledger)


def make_app(database_url: str) -> App:
    app = app_with_stub_model(database_url)
    for table in metadata.tables:  # Each process is a tenant, and all of them use these tables.
        app.expose(table, operations=[], shared=True)

    @app.action(preview=True)
    def credit(ctx: Context, account: int, amount: int, closes: int | None = None) -> None:
        """Add to an account's balance. The last credit of a run closes it in the ledger."""
        ctx.db.execute(CREDIT, {"account": account, "amount": amount})
        if closes is not None:
            ctx.db.execute(RECORD, {"run_id": closes})

    return app


def make_peer(config: Config) -> Peer:
    return SaysoPeer(config, make_app(config.dsn), reviews_rows=True)
