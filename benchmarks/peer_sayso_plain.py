"""Sayso with actions that have no preview. Like the other peers, it then shows no rows."""

from sqlalchemy import text

from sayso import App, Context
from sayso_driver import SaysoPeer, app_with_stub_model
from workload import Config, Peer

PROCESSES = (2, 2)
IN_FLIGHT = 256

CREDIT = text("UPDATE accounts SET balance = balance + :amount WHERE id = :account")
RECORD = text("INSERT INTO ledger (run_id) VALUES (:run)")


def make_app(database_url: str) -> App:
    app = app_with_stub_model(database_url)

    @app.action
    def credit(ctx: Context, account: int, amount: int, closes: int | None = None) -> None:
        """Add to an account's balance. The last credit of a run closes it in the ledger."""
        ctx.db.execute(CREDIT, {"account": account, "amount": amount})
        if closes is not None:
            ctx.db.execute(RECORD, {"run": closes})

    return app


def make_peer(config: Config) -> Peer:
    return SaysoPeer(config, make_app(config.dsn), reviews_rows=False)
