from concurrent.futures import ThreadPoolExecutor

from sayso import confirm
from tests.control.support import caller, refused, start
from tests.history.support import commit, update
from tests.support.shop import call


def test_an_expired_run_commits_once_however_often_it_and_its_retries_are_retried(shop):
    lifetimes = [0.01, 0.01]
    app = start(shop, lambda step: confirm(expires=lifetimes.pop() if lifetimes else 600))
    ana = app.client("ana")
    first = ana.wait(ana.submit("Note it", actions=[call("record")]), until_ended=True)
    second = ana.wait(ana.retry(first), until_ended=True)
    assert first.can_retry
    assert ana.get(first).can_retry

    with ThreadPoolExecutor(4) as pool:
        (id,) = {run.id for run in pool.map(ana.retry, [first, second, first, second])}
    third = ana.wait(ana.approve(ana.wait(id)))
    assert (third.first.id, third.first.intent, third.intent) == (first.id, "Note it", "Note it")
    assert third.retries in (first.id, second.id)
    for expired in (first, second):
        assert (ana.get(expired).successor.id, ana.get(expired).can_retry) == (id, False)
        with refused("conflict", f"already retried, by the run {id}"):
            ana.retry(expired)
    assert shop.ledger() == ["noted"]


def test_a_run_has_one_undo_and_says_whether_it_was_undone(shop):
    app = shop.start()
    ana = app.client("ana")
    run = commit(app, update("customer", 1, name="Ana"), intent="Rename her", reason="Married")
    assert (run.reason, run.can_undo, run.undone) == ("Married", True, False)
    ana.reject(ana.wait(ana.undo(run)), "Not yet.")
    assert ana.get(run).can_undo

    undo = ana.wait(ana.undo(run, "Wrong person"))
    assert ana.undo(run).id == undo.id
    assert (undo.intent, undo.reason, undo.undoes) == ("Undo: Rename her", "Wrong person", run.id)
    assert (ana.get(run).can_undo, ana.get(run).undone) == (False, False)
    ana.wait(ana.approve(undo))
    assert (ana.get(run).successor.id, ana.get(run).undone) == (undo.id, True)
    with refused("cannot_undo", "already undone"):
        ana.undo(run)
    redo = ana.undo(undo)
    assert (redo.intent, redo.first.id) == ("Redo: Rename her", run.id)

    unseen = commit(app, call("record"))
    assert not unseen.can_undo
    assert "no preview" in unseen.cannot_undo


def test_a_follow_up_keeps_the_first_words_and_is_found_by_them(shop):
    app = shop.start()
    ana = app.client("ana")
    first = ana.ask("Find Tim Goyer", actions=[call("find_customer", where=[])])
    second = ana.ask("customer", actions=[call("record")], follows=first)
    third = ana.ask("the other", actions=[call("record")], supersedes=second)
    assert (third.follows, third.first.id, third.first.intent) == (
        second.id,
        first.id,
        first.intent,
    )
    assert ana.runs(q="goyer").total == 3
    with refused("forbidden"):
        caller(app, "cy", "submit").submit(actions=[call("record")], follows=first)
