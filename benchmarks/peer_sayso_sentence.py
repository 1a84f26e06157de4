"""Sayso with no code: the local parser turns a plain sentence into four table actions."""

import os
from contextlib import suppress

import psycopg

import workload
from sayso import App, Local, Prompt, Reply
from sayso_driver import SaysoPeer
from workload import Config, Peer

PROCESSES = (2, 2)
IN_FLIGHT = 256


class SlowLocal(Local):
    async def propose(self, prompt: Prompt) -> Reply:
        await workload.provider(0)  # It waits for as long as the other peers' model does.
        return await super().propose(prompt)


def sentence(run: int) -> str:
    credits = (
        f"set the balance of account {action['account']} to {action['amount']}"
        for action in workload.actions_for(run)
    )
    return f"{'; '.join(credits)}; create a ledger with run_id {run}"


def make_peer(config: Config) -> Peer:
    # Only a table with a key can have table actions. Another process may have added it already.
    with psycopg.connect(config.dsn) as db, suppress(psycopg.errors.InvalidTableDefinition):
        db.execute("ALTER TABLE ledger ADD PRIMARY KEY (run_id)")
    app = App(provider=SlowLocal(), database_url=config.dsn, redis_url=os.environ["REDIS_URL"])
    app.expose("accounts", operations=["update"], shared=True)
    app.expose("ledger", operations=["create"], shared=True)
    return SaysoPeer(config, app, reviews_rows=True, sentence=sentence)
