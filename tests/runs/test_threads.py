import queue
import threading

from sayso_workers.threads import Pool
from tests.support.shop import eventually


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
