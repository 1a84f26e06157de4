from assistant import sayso
from helpdesk import Order, Staff

from sayso.testing import call

ROWS = [
    Order(id=1, total=90),
    Staff(name="ana", role="support"),
    Staff(name="bo", role="manager"),
]


def test_a_refund_cannot_pass_the_total(sayso_sandbox):
    box = sayso_sandbox(sayso, ROWS)
    run = box.submit(call("refund", order=1, amount=91), requester="ana")
    assert run.error.code == "refused"


def test_nothing_commits_for_someone_who_has_left(sayso_sandbox):
    box = sayso_sandbox(sayso, ROWS)
    run = box.submit(call("refund", order=1, amount=20), requester="ana")
    box.sql("UPDATE staff SET active = false WHERE name = 'ana'")
    assert box.approve(run, "bo", roles=["manager"]).error.code == "revoked"
    assert box.get(Order, 1).refunded == 0
