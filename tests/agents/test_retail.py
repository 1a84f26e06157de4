"""The retail example, on its own sample and on the tasks of tau2-bench."""

import json
import re
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import pytest
from sqlalchemy import create_engine, select

from examples.retail import data, desk
from examples.retail.models import Base, Customer
from sayso import Limits, Reply, SaysoError
from sayso_storage.drivers import parse_url
from tests.support.shop import QUICK, Script, call

ADDRESS = {
    "street": "9 Low Road",
    "city": "Dayton",
    "state": "OH",
    "zip": "45402",
    "country": "USA",
}


class Retail:
    def __init__(self, database_url, redis_url, rows):
        self.engine = create_engine(parse_url(database_url))
        data.fill(self.engine, rows)
        self.model = Script()
        self.app = desk.build(
            database_url=database_url,
            redis_url=redis_url,
            provider=self.model,
            limits=Limits(poll=QUICK["poll"]),
        ).start(workers=True, migrate=True)
        self.website = self.app.client("website")
        self.visitor = {"requester": "visitor", "conversation": "chat"}

    def say(self, text, *replies):
        self.model.replies[:] = replies
        return self.website.ask(text, agent="support", **self.visitor)

    def do(self, action):
        """A model makes this one call, and has nothing to add."""
        return self.say("Please help.", action, Reply())

    def confirm(self, run):
        self.website.approve(run, **self.visitor)
        return self.website.wait(run, **self.visitor)

    def snapshot(self):
        with self.engine.connect() as connection:
            return {
                (table.name, row.id): row
                for table in Base.metadata.sorted_tables
                for row in connection.execute(select(table))
            }

    def row(self, table, id):
        return self.snapshot()[table, id]


@pytest.fixture
def open_shop(database_url, redis_url):
    opened = []

    def open_with(rows):
        opened.append(Retail(database_url, redis_url, rows))
        return opened[-1]

    yield open_with
    for retail in opened:
        retail.app.close()
        retail.engine.dispose()


@pytest.fixture
def retail(open_shop):
    return open_shop(data.sample())


def plain(values):
    return {name: str(v) if isinstance(v, Decimal) else v for name, v in values.items()}


def difference(before, after):
    """In the form of a review's changes, without the keys that the database picks."""
    assert before.keys() <= after.keys()
    found = []
    for (table, id), row in after.items():
        if (old := before.get((table, id))) is None:
            found.append((table, None, None, plain(row._asdict()) | {"id": "<generated>"}))
        elif old != row:
            names = [name for name in row._fields if getattr(row, name) != getattr(old, name)]
            sides = [plain({name: getattr(side, name) for name in names}) for side in (old, row)]
            found.append((table, id, *sides))
    return sorted(found, key=canonical)


def previewed(review):
    found = [
        (c.table, c.key["id"] if c.op == "update" else None, c.before, c.after)
        for c in review.changes
    ]
    return sorted(found, key=canonical)


def canonical(change):
    return json.dumps(change, sort_keys=True)


def translated(action):
    """One of tau2's actions as one of the desk's."""
    given = action["arguments"]
    order = {"order": given.get("order_id")}
    items = order | {"item_ids": given.get("item_ids"), "method": given.get("payment_method_id")}
    match action["name"]:
        case "find_user_id_by_email":
            return call("identify_by_email", **given)
        case "find_user_id_by_name_zip":
            return call("identify_by_name", **given)
        case "get_user_details":
            return call("get_profile")
        case "get_order_details":
            return call("get_order", **order)
        case "get_product_details":
            return call("get_product", product=given["product_id"])
        case "get_item_details":
            return call(
                "find_item", where=[{"column": "id", "op": "eq", "value": given["item_id"]}]
            )
        case "calculate":
            terms = re.findall(r"[+-]?[\d.]+", expression := given["expression"].replace(" ", ""))
            assert "".join(terms) == expression
            return call("add_up", amounts=terms)
        case "transfer_to_human_agents":
            return call("transfer_to_person", **given)
        case "cancel_pending_order":
            return call("cancel_order", **order, reason=given["reason"])
        case "modify_pending_order_address":
            return call("change_order_address", **order, address=data.tau2_address(given))
        case "modify_user_address":
            return call("change_default_address", address=data.tau2_address(given))
        case "modify_pending_order_items":
            return call("change_order_items", **items, new_items=given["new_item_ids"])
        case "exchange_delivered_order_items":
            return call("exchange_items", **items, new_items=given["new_item_ids"])
        case "return_delivered_order_items":
            return call("return_items", **items)
    raise AssertionError(action["name"])


def customer_of(task, shop):
    """Many tasks leave identification out of their right actions."""
    for action in task["evaluation_criteria"]["actions"]:
        given = action["arguments"]
        if id := given.get("user_id") or shop["orders"].get(given.get("order_id"), {}).get(
            "user_id"
        ):
            return shop["users"][id]
    return None


def owner(row):
    return row.id if isinstance(row, Customer) else getattr(row, "customer_id", None)


# The right actions include a customer's slips, by task and place. Two of them are writes.
NOBODY = "Those details do not match exactly one customer."
REFUSED = {
    **{(task, 1): "get_product: there is no Product 6086499569." for task in ("2", "3", "4")},
    **dict.fromkeys([("35", 0), ("37", 0), ("54", 0), ("67", 0), ("67", 1)], NOBODY),
    **{(task, 1): "get_order: there is no Order #9502126." for task in ("46", "47")},
    **{(task, 2): "get_order: there is no Order #9502127." for task in ("46", "47")},
    ("105", 0): "The gift card holds 17.00, which does not cover 21.10.",
    ("110", 1): "That is already the address.",
}


@pytest.mark.timeout(600)
@pytest.mark.parametrize("backend", ["fleet"])
def test_every_tau2_task_commits_exactly_what_it_previewed(open_shop, shared_data):
    folder = shared_data / "tau2-retail"
    tasks, shop = (json.loads((folder / f"{n}.json").read_bytes()) for n in ("tasks", "db"))
    # Snapshots are quicker without the customers that no task mentions.
    served = {user["user_id"] for task in tasks if (user := customer_of(task, shop))}
    retail = open_shop(
        row for row in data.tau2(folder / "db.json") if owner(row) in {None, *served}
    )
    original, refused, commits = retail.snapshot(), {}, 0
    for task in tasks:
        retail.visitor = {"requester": f"visitor {task['id']}", "conversation": "chat"}
        if user := customer_of(task, shop):
            assert retail.do(call("identify_by_email", email=user["email"])).state == "answered"
        before, committed = original, []
        for place, action in enumerate(task["evaluation_criteria"]["actions"]):
            run = retail.do(translated(action))
            if run.error:
                refused[task["id"], place] = run.error.message
            elif run.state == "parked":
                committed.append(retail.confirm(run))
                assert committed[-1].state == "executed", (task["id"], committed[-1].error)
                after = retail.snapshot()
                assert previewed(run.review) == difference(before, after) != [], task["id"]
                before = after
        commits += len(committed)
        # Tasks share customers, so each one is undone before the next.
        for run in reversed(committed):
            undo = retail.website.undo(run, requester=run.requester)
            undo = retail.website.wait(undo, **retail.visitor)
            assert undo.state == "parked", (task["id"], undo.error)
            assert retail.confirm(undo).state == "executed"
    assert retail.snapshot() == original
    assert refused == REFUSED
    assert (len(tasks), commits) == (74, 118)


def swap(action, order, old, new, method="card-1"):
    return call(action, order=order, item_ids=[old], new_items=[new], method=method)


def give_back(order, *item_ids, method="card-1"):
    return call("return_items", order=order, item_ids=item_ids, method=method)


FORBIDDEN = [
    (call("identify_by_email", email="two@shop.example"), "serves one customer"),
    (call("get_order", order="W201"), "W201"),
    (call("cancel_order", order="W201", reason="no longer needed"), "W201"),
    (call("cancel_order", order="W102", reason="no longer needed"), "Only a pending order"),
    (call("cancel_order", order="W101", reason="found it cheaper"), "ordered by mistake"),
    (call("change_order_address", order="W102", address=ADDRESS), "Only a pending order"),
    (call("change_order_payment", order="W101", method="card-1"), "a different one"),
    (call("change_order_payment", order="W101", method="gift-1"), "does not cover 50"),
    (call("change_order_payment", order="W101", method="paypal-2"), "paypal-2"),
    (swap("change_order_items", "W102", "lamp-white", "lamp-black"), "Only a pending order"),
    (swap("change_order_items", "W101", "lamp-white", "kettle-copper"), "another of its kind"),
    (swap("change_order_items", "W101", "lamp-white", "lamp-white"), "a different variant"),
    (swap("change_order_items", "W101", "kettle-steel", "kettle-glass"), "not available"),
    (swap("change_order_items", "W101", "kettle-steel", "kettle-copper", "gift-1"), "cover 15"),
    (swap("exchange_items", "W101", "lamp-white", "lamp-black"), "Only a delivered order"),
    (swap("exchange_items", "W102", "kettle-steel", "kettle-copper", "gift-1"), "cover 15"),
    (give_back("W101", "lamp-white"), "Only a delivered order"),
    (give_back("W102", "lamp-white", "lamp-white"), "not that many"),
    (give_back("W102"), "at least one"),
    (give_back("W102", "lamp-white", method="paypal-1"), "original payment method"),
    (call("update_orders", where=[], set={"status": "delivered"}), "no action"),
]


def test_what_the_policy_forbids_is_refused_with_a_reason(retail):
    before = retail.snapshot()
    for action in (
        call("get_order", order="W101"),
        call("change_default_address", address=ADDRESS),
    ):
        assert "First identify" in retail.do(action).error.message
    retail.do(call("identify_by_name", first_name="customer", last_name=" ONE", zip="62701"))
    for action, reason in FORBIDDEN:
        run = retail.do(action)
        assert run.state == "failed", action
        assert reason in run.error.message
    assert retail.snapshot() == before


def test_money_follows_each_change_and_items_change_only_once(retail):
    retail.do(call("identify_by_email", email="one@shop.example"))
    retail.confirm(retail.do(call("change_order_payment", order="W101", method="paypal-1")))
    change = swap("change_order_items", "W101", "lamp-white", "lamp-black", "gift-1")
    retail.confirm(retail.do(change))
    paid = [(r.method_id, r.amount) for (t, id), r in retail.snapshot().items() if t == "payment"]
    assert paid[4:] == [("paypal-1", 50), ("card-1", -50), ("gift-1", 4)]
    assert retail.row("payment_method", "gift-1").balance == 6
    for again in (change, call("cancel_order", order="W101", reason="no longer needed")):
        assert "is pending (items changed)" in retail.do(again).error.message


def test_a_conversation_has_look_ups_a_question_and_a_confirmed_change(retail):
    asked = retail.say("I want to return my lamp.", Reply(question="What is your email?"))
    assert asked.result.question == "What is your email?"

    which = "Should the 20.00 go back to your Visa or to your gift card?"
    retail.say(
        "one@shop.example",
        call("identify_by_email", email="one@shop.example"),
        call("get_profile"),
        call("get_order", order="W102"),
        Reply(question=which),
    )
    contexts = [prompt.context for prompt in retail.model.prompts[1:3]]
    assert contexts == ["customer: not identified yet", "customer: identified as customer-1"]

    parked = retail.say("The gift card.", give_back("W102", "lamp-white", method="gift-1"))
    told = retail.model.prompts[-1].messages
    assert [m.text for m in told if m.role == "user" or m.question] == [
        "I want to return my lamp.",
        "What is your email?",
        "one@shop.example",
        which,
        "The gift card.",
    ]
    assert any("lamp-white" in m.text for m in told if m.role == "tool")
    assert retail.row("orders", "W102").status == "delivered"
    for stranger in ({}, {"requester": "visitor", "conversation": "another"}):
        with pytest.raises(SaysoError) as refused:
            retail.website.approve(parked, **stranger)
        assert refused.value.code == "forbidden"

    done = retail.confirm(parked)
    order = retail.row("orders", "W102")
    assert (order.status, order.amount_to_settle) == ("return requested", -20)
    assert [effect.name for effect in done.effects] == ["mail_return_label"]

    retail.say("Did that work?", Reply(text="Yes."))
    assert retail.model.prompts[-1].messages[-2].text == "Done: Return items of the order W102."


def test_the_example_runs_by_itself():
    root = Path(__file__).parents[2]
    command = [sys.executable, "-m", "examples.retail"]
    said = subprocess.run(command, cwd=root, capture_output=True, text=True, check=True).stdout
    assert "First identify" in said
    assert "'status': 'cancelled'" in said
    assert said.endswith("desk> Done.\n")
