from assistant import app
from django.contrib.auth.models import User
from django.test import TransactionTestCase

from sayso import Call
from shop.models import Address, ErasureRequest, Order


# Sayso has connections of its own, which could not see into a TestCase's open transaction.
class Actions(TransactionTestCase):
    fixtures = ("people",)

    def setUp(self):
        self.enterContext(app.start(migrate=True))
        self.staff = app.client("staff")

    def approve(self, run):
        run = self.staff.wait(self.staff.approve(self.staff.wait(run)))
        self.assertEqual(run.state, "executed")
        return run

    def test_a_merge_waits_for_approval_and_can_be_undone(self):
        run = self.staff.ask(actions=[Call(name="merge_users", arguments={"drop": 2, "keep": 1})])
        self.assertEqual(User.objects.count(), 3)

        run = self.approve(run)
        ana = User.objects.get(username__startswith="ana")
        self.assertEqual([ana.orders.count(), ana.addresses.count(), ana.groups.count()], [1, 1, 1])

        self.approve(self.staff.undo(run))
        old = User.objects.get(username="ana.old")
        self.assertEqual([old.orders.count(), old.addresses.count(), old.groups.count()], [1, 1, 1])

    def test_a_user_asks_to_be_erased(self):
        self.client.force_login(User.objects.get(username="bo"))
        self.assertEqual(self.client.post("/erase-me").status_code, 202)

        self.approve(ErasureRequest.objects.get().run_id)
        self.assertFalse(User.objects.filter(username="bo"))
        self.assertEqual([address.street for address in Address.objects.all()], ["4 Mill Lane"])
        self.assertEqual(Order.objects.filter(user=None).count(), 1)
