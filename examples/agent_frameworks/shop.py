"""What the three agents share: a way to propose a price, and to learn what became of it."""

import os

from sayso import Call, Client, Run

sayso = Client(os.environ.get("SAYSO_URL", "http://127.0.0.1:8420"), os.environ["SAYSO_TOKEN"])

REQUEST = "The supplier's kettles went up. Charge 32.50 for product 1."
SCRIPTED_ARGUMENTS = {"product": 1, "price": "32.50", "why": "The supplier raised its price."}


def propose_price(product: int, price: str, why: str, key: str) -> Run:
    """Return the run once it is parked or has ended. The same key always gets the same run."""
    where = [{"column": "id", "op": "eq", "value": product}]
    change = Call(name="update_product", arguments={"where": where, "set": {"price": price}})
    return sayso.ask(why, actions=[change], key=key)


def wait_for_decision(run_id: str) -> Run:
    """A real app would save the paused agent, and resume it on the `run.ended` webhook."""
    print(f"Paused. Answer with: sayso approve {run_id}", flush=True)
    return sayso.wait(run_id, until_ended=True, timeout=3600)


def outcome(run: Run) -> str:
    """Tell the model what was committed, or why nothing was."""
    if run.result and (receipt := run.result.receipt):
        changes = [f"{change.before} became {change.after}" for change in receipt.changes]
        approvers = ", ".join(receipt.approvers) or "policy"
        return f"Committed, as approved by {approvers}: {'; '.join(changes)}."
    why = run.error.message if run.error else run.result.text or run.result.question
    return f"Nothing changed. {why}"
