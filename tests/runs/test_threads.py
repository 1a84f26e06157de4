import gc
import os
import queue
import threading

from sayso_core.errors import Unavailable
from sayso_workers.threads import Pool, Repeater, start_thread
from tests.support.shop import call, eventually


def test_slow_items_do_not_hold_up_the_rest_until_every_thread_is_taken():
    together, done = threading.Barrier(8), queue.SimpleQueue()

    def work(item):
        together.wait(60)
        done.put(item)

    pool = Pool("test", work, 8)
    for item in range(16):
        pool.put(item)
    assert sorted(done.get(timeout=60) for _ in range(16)) == list(range(16))
    pool.close()
    eventually(lambda: not any(thread.name == "sayso-test" for thread in threading.enumerate()))


def test_a_repeater_outlives_a_failure_that_comes_before_its_constructor_returns(monkeypatch):
    tries, tried_again = [], threading.Event()

    def work():
        tries.append(None)
        if len(tries) == 1:
            raise Unavailable("Redis did not answer.")
        tried_again.set()

    def start_and_let_it_run(name, target):
        thread = start_thread(name, target)
        assert tried_again.wait(60)
        return thread

    monkeypatch.setattr("sayso_workers.threads.start_thread", start_and_let_it_run)
    repeater = Repeater("test", work, pause=600, retry=0.001)
    repeater.stop()
    repeater.join()
    assert len(tries) == 2


def test_an_app_leaves_its_hosts_collector_and_scheduler_alone(shop):
    def settings():
        policy = os.sched_getscheduler(0) if hasattr(os, "sched_getscheduler") else None
        return {"frozen": gc.get_freeze_count(), "at": list(gc.get_threshold()), "policy": policy}

    before, app = settings(), shop.app()
    app.lookup(lambda ctx: settings(), name="settings")
    assert shop.start(app).client().ask(actions=[call("settings")]).result.records == [before]
