"""A list that stops early says so, and offers the rest."""

from sayso_runs.control import kill_switch, snapshot
from sayso_storage.record import memory
from tests.support.shop import call


def test_an_inventory_offers_the_rest_of_each_source(shop, monkeypatch):
    monkeypatch.setattr(kill_switch, "_SHOWN", 2)
    client = shop.start(workers=False).client()
    ids = sorted(client.submit(actions=[call("record")]).id for _ in range(3))
    first = client.inventory()
    rest = client.inventory(after=first.next)
    runs = [source for page in (first, rest) for source in page.sources if source.name == "runs"]
    assert [(list(source.items), source.more) for source in runs] == [
        (ids[:2], True),
        (ids[2:], False),
    ]
    assert rest.next is None


def test_a_snapshot_and_a_conversation_say_what_they_leave_out(shop, monkeypatch):
    monkeypatch.setattr(snapshot, "MAX_LISTED", 1)
    monkeypatch.setattr(snapshot, "_RUNS_SHOWN", 2)
    monkeypatch.setattr(memory, "_RECENT", 1)
    client = shop.start(limits={"memory_runs": 1}).client()
    for conversation in ("quiet", "busy", "busy", "busy"):
        client.ask(actions=[call("find_orders", where=[])], conversation=conversation)

    first = client.snapshot()
    rest = client.snapshot(after=first.next)
    assert {"recent", "memory"} <= set(first.partial)
    assert [each.conversation for each in first.memory + rest.memory] == ["busy", "quiet"]
    assert rest.next is None
    assert (client.messages("busy").more, client.messages("quiet").more) == (True, False)
    assert client.runs(in_conversation="busy").total == 3
