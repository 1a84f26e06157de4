"""These run under Django's test runner, from test_django.py."""

import asyncio
import logging
from datetime import UTC, datetime
from decimal import Decimal

from asgiref.sync import sync_to_async
from django.contrib.auth.models import User
from django.db import IntegrityError, connection, connections, transaction
from django.db.models import F, Q
from django.db.models.signals import post_save
from django.test import TransactionTestCase

import sayso.django
from sayso import App, Context, Limits, Ref
from tests.frameworks.django_project.models import Incident, Ticket
from tests.support.shop import QUICK, call, eventually

DUE = datetime(2030, 5, 17, 23, 30, tzinfo=UTC)
ALL = ["find", "create", "update", "delete"]


class InsideBatches(TransactionTestCase):
    def setUp(self):
        logging.getLogger("sayso").setLevel(logging.ERROR)
        self.ana = User.objects.create(username="ana", last_name="Quillfeather")
        self.bo = User.objects.create(username="bo")
        self.ticket = Ticket.objects.create(owner=self.ana, title="Printer", due=DUE, tags={"a": 1})
        self.app = App(limits=Limits(**QUICK))
        sayso.django.install(self.app)
        self.app.expose(User, columns=["id", "username"])
        self.app.expose(
            Ticket, operations=ALL, rows=lambda ctx: Q(owner__username__iexact=ctx.requester)
        )
        self.addCleanup(lambda: self.app.close())

    def ask(self, name, **arguments):
        if not self.app.started:
            self.app.start(workers=True, migrate=True)
        self.asker = self.app.client("ana")
        return self.asker.ask(actions=[call(name, **arguments)])

    def commit(self, run):
        assert run.state == "parked", run.error
        run = self.asker.wait(self.asker.approve(run))
        assert run.state == "executed", (run.error, run.review)
        return run

    def titles(self):
        return sorted(Ticket.objects.values_list("title", flat=True))

    def test_writes_are_reviewed_once_committed_and_undone(self):
        @self.app.action(preview=True)
        def split(ctx: Context, ticket: Ref[Ticket]) -> None:
            assert (ticket.due, ticket.tags, ticket.open) == (DUE, {"a": 1}, True)
            assert [each.title for each in Ticket.objects.filter(due__year=2030).iterator()]
            ticket.price = F("price") + Decimal("1.50")
            ticket.save()
            Incident.objects.create(owner=ticket.owner, title="Toner", tags={"b": [2]})

        before = list(Ticket.objects.values())
        run = self.ask("split", ticket=str(self.ticket.pk))
        assert run.state == "parked", run.error
        assert Decimal(run.review.changes[0].after["price"]) == Decimal("1.5")
        assert list(Ticket.objects.values()) == before
        run = self.commit(run)
        assert Incident.objects.get().tags == {"b": [2]}
        self.commit(self.asker.wait(self.asker.undo(run)))
        assert self.titles() == ["Printer"] and Ticket.objects.get().price == 0

    def test_a_ref_and_a_write_keep_to_the_scope(self):
        theirs = Incident.objects.create(owner=self.bo, title="Theirs")
        ours = Incident.objects.create(owner=self.ana, title="Ours")

        @self.app.action(preview=True)
        def close(ctx: Context, incident: Ref[Incident], everything: bool = False) -> None:
            rows = Ticket.objects.all() if everything else Ticket.objects.filter(pk=incident.pk)
            rows.update(open=False)

        assert self.ask("close", incident=str(theirs.pk)).error.code == "row_not_found"
        assert self.ask("close", incident=str(ours.pk), everything=True).error.code == "denied"
        self.commit(self.ask("close", incident=str(ours.pk)))
        assert Ticket.objects.get(open=False).title == "Ours"

    def test_atomic_is_a_savepoint_and_callbacks_fire_once_after_the_commit(self):
        called, saves = [], []

        def notify():
            called.append(self.titles())  # This reads through Django's own connection.

        def on_save(**_):
            saves.append(sayso.django.rehearsing())

        @self.app.action(preview=True)
        @transaction.atomic
        def add(ctx: Context) -> None:
            try:
                with transaction.atomic():
                    transaction.on_commit(lambda: called.append("rolled back"))
                    Ticket.objects.create(owner=self.ana, title="Printer")
            except IntegrityError:
                Ticket.objects.create(owner=self.ana, title="Scanner")
            transaction.on_commit(lambda: 1 / 0)
            transaction.on_commit(notify)

        post_save.connect(on_save, sender=Ticket)
        run = self.ask("add")
        assert (called, set(saves)) == ([], {True})
        assert run.review.effects[1].arguments["callback"].endswith(".notify")
        with self.assertLogs("sayso", logging.ERROR):
            self.commit(run)
            assert eventually(lambda: called) == [["Printer", "Scanner"]]
        assert saves.count(False) == 1

    def test_what_goes_wrong_changes_nothing_and_shows_no_row(self):
        @self.app.action(preview=True)
        def wrong(ctx: Context, how: str) -> None:
            Ticket.objects.create(owner=self.ana, title="Early")
            if how == "duplicate":
                Ticket.objects.create(owner=self.ana, title="Printer")
            elif how == "rollback":
                transaction.set_rollback(True)
            elif how == "commit":
                connection.cursor().execute("COMMIT")
            elif how == "driver":
                connection.connection.commit()

        error = self.ask("wrong", how="duplicate").error
        assert error.code == "constraint_violated" and "Printer" not in error.message
        for how in ("rollback", "commit", "driver"):
            assert self.ask("wrong", how=how).error.code == "action_failed"
        assert self.titles() == ["Printer"]

    def test_a_look_up_returns_rows_without_hidden_columns_and_cannot_write(self):
        @self.app.lookup
        def people(ctx: Context, how: str):
            if how == "write":
                return User.objects.update(first_name="x")
            if how == "text":
                return {"name": f"Ms {User.objects.get(username='ana').last_name}"}
            return User.objects.filter(username="ana")

        records = self.ask("people", how="rows").result.records
        assert list(records) == [{"id": self.ana.pk, "username": "ana"}]
        assert "Quillfeather" not in str(self.ask("people", how="text").result.records)
        assert self.ask("people", how="write").state == "failed"
        assert not User.objects.filter(first_name="x")

    def test_table_actions_fill_in_the_models_defaults(self):
        values = {"title": "Desk", "owner_id": self.ana.pk, "due": "2030-05-17T23:30:00Z"}
        self.commit(self.ask("create_ticket", values=values))
        made = Ticket.objects.get(due=DUE, title="Desk")
        assert (made.notes, made.open, made.tags, len(made.code)) == ("", True, {}, 12)
        where = [{"column": "id", "op": "eq", "value": str(made.pk)}]
        self.commit(self.ask("update_ticket", where=where, set={"open": False}))
        assert Ticket.objects.get(open=False).updated > made.updated

    def test_the_async_orm_joins_the_batch_and_another_thread_cannot_write(self):
        @self.app.action(preview=True)
        async def rename(ctx: Context, ticket: Ref[Ticket], elsewhere: bool) -> None:
            def save():
                try:
                    ticket.save()
                finally:
                    connection.close()

            await Ticket.objects.aupdate(open=False)
            ticket.title = f"One of {await Ticket.objects.filter(open=False).acount()}"
            await (asyncio.to_thread(save) if elsewhere else ticket.asave())

        key = str(self.ticket.pk)
        assert "tried to write" in self.ask("rename", ticket=key, elsewhere=True).error.message
        run = self.ask("rename", ticket=key, elsewhere=False)
        assert self.titles() == ["Printer"]
        self.commit(run)
        assert self.titles() == ["One of 1"]

    def test_a_run_starts_only_if_the_view_commits(self):
        self.app.limits = Limits(poll=0.05, sweep=600)  # No sweeper starts the run instead.
        client = self.app.start(workers=True, migrate=True).client("ana")
        find = [call("find_ticket", where=[])]
        with transaction.atomic():
            lost = client.submit(actions=find, db=connection)
            transaction.set_rollback(True)
        with transaction.atomic():
            kept = client.submit(actions=find, db=connection, key="once")
            assert client.submit(actions=find, db=connection, key="once").id == kept.id
            Ticket.objects.create(owner=self.ana, title="Later")
        assert len(client.wait(kept, timeout=20).result.records) == 2
        with self.assertRaisesMessage(sayso.SaysoError, "no such run"):
            client.get(lost)
        assert client.wait(client.submit(actions=find, db=connection)).state == "answered"

    def test_without_install_nothing_is_written_and_the_error_names_it(self):
        self.app = App(database_url=self.app.contributions.frameworks[0].database_url())

        @self.app.action(preview=True)
        async def clear(ctx: Context) -> None:
            try:
                await Ticket.objects.aupdate(title="Cleared")
            finally:
                await sync_to_async(connections.close_all)()

        @self.app.action(preview=True)
        def take(ctx: Context, user: Ref[User]) -> None:
            pass

        for run in (self.ask("clear"), self.ask("take", user=self.ana.pk)):
            assert "sayso.django.install(app)" in run.error.message
        assert self.titles() == ["Printer"]
