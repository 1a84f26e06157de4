"""Runs previewed actions that write through Django, and prints their errors."""

import sys
from concurrent.futures import ThreadPoolExecutor

import django
from django.conf import settings
from django.db import models
from sqlalchemy import make_url

from sayso import App, Call, Context

url = make_url(sys.argv[1])
database = {
    "ENGINE": "django.db.backends." + ("postgresql" if url.host else "sqlite3"),
    "NAME": url.database,
    "USER": url.username,
    "HOST": url.host,
    "PORT": url.port,
}
settings.configure(DATABASES={"default": database})
django.setup()


class Entry(models.Model):
    note = models.TextField()

    class Meta:
        app_label = "shop"
        db_table = "ledger"


app = App(database_url=url)


@app.action(preview=True)
def note(ctx: Context) -> None:
    Entry.objects.create(note=f"after {Entry.objects.count()} others")


@app.action(preview=True)
def pooled(ctx: Context) -> None:
    pool.submit(Entry.objects.create, note="from a thread").result()


with app.start(migrate=True), ThreadPoolExecutor(1) as pool:
    pool.submit(Entry.objects.count).result()  # The thread connects before any action runs.
    for name in ("pooled", "note"):
        print(app.client().ask(actions=[Call(name=name)]).error.message)
    Entry.objects.create(note="written outside an action")
