"""The app that the stored databases belong to.

Never edit its actions: approvals are bound to their source, so the stored ones would go stale.
"""

from sqlalchemy import text

from sayso import App, Context, Limits, Reply, allow, confirm, deny

CENTURY = 100 * 365 * 86400  # so that nothing stored expires, or is pruned, with the calendar
TABLES = """
CREATE TABLE customer (id integer PRIMARY KEY, email text NOT NULL, tax_id text);
CREATE TABLE ledger (note text NOT NULL);
INSERT INTO customer VALUES (1, 'one@shop.example', 'T1'), (2, 'two@shop.example', 'T2'),
    (3, 'three@shop.example', 'T3');
"""

sent = []


def send(to: str) -> None:
    sent.append(to)
    if to == "nowhere":
        raise TimeoutError


def note(ctx: Context, words: str, mail: tuple[str, ...] = ()) -> None:
    """Write a line in the ledger."""
    ctx.db.execute(text("INSERT INTO ledger VALUES (:words)"), {"words": words})
    for to in mail:
        ctx.after_commit(send, to=to)


class Model:
    async def propose(self, prompt):
        return Reply(text="Hello.")


def rule(step):
    words = step.arguments.get("words")
    if words == "failed":
        return deny("Never.")
    if words in ("queued", "claimed"):
        return allow()
    return confirm(quorum=2 if words == "half approved" else 1, expires=CENTURY)


def build(database_url, redis_url=None):
    limits = Limits(poll=0.05, sweep=0.05, claim=2, keep_runs=CENTURY)
    app = App(database_url=database_url, redis_url=redis_url, provider=Model(), limits=limits)
    app.expose("customer", operations=["find", "update"], hide=["tax_id"])
    app.action(note)
    app.policy(rule)
    return app
