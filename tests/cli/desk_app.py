"""The app that SAYSO_APP names in these tests, on the tables of tests.support.shop."""

import sys
import time
from pathlib import Path

from sayso import App, Context, Limits, allow, confirm
from tests.support.shop import QUICK, Customer, eventually, record

app = App(limits=Limits(**QUICK))
app.expose(Customer, operations=["find", "update", "delete"], hide=["tax_id"])
app.action(record)


@app.action
def hold(ctx: Context) -> None:
    """Write a line in the ledger once the test has made the file `go`."""
    print('{"event": "holding"}', file=sys.stderr, flush=True)
    eventually(Path("go").exists)
    time.sleep(3)  # longer than a worker takes to stop when it does not drain
    record(ctx, "held")


@app.effect
def post_letter() -> None:
    raise ConnectionError("The post office hung up.")


@app.action
def write_letter(ctx: Context) -> None:
    """Post a letter, and never learn whether it left."""
    ctx.after_commit(post_letter)


@app.policy
def rules(step):
    if step.name in ("hold", "write_letter"):
        return allow()
    if step.arguments.get("note") == "mine":
        return confirm(by="requester")
    if step.arguments.get("note") == "fleeting":
        return confirm(expires=0.01)
    return confirm(quorum=2) if step.name == "delete_customer" else None
