"""How often a provider turns a plain request into exactly the right review, through a real App.

    python benchmarks/requests/accuracy.py CHINOOK_SQLITE_SQL local|choices|tools [--set held_out]

A request's label is a batch. It is submitted to the same App, and the two runs are compared by
their row changes, or for a search by their records. Nothing is approved.
"""

import argparse
import json
import re
import sqlite3
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Any

from sayso import App
from sayso_core.models.providers import Prompt, Provider, Reply
from sayso_core.state.runs import Run
from sayso_workers.providers.choices import TypedChoices
from sayso_workers.providers.failover import Failover
from sayso_workers.providers.local import Local
from sayso_workers.providers.openai import OpenAI

TABLES = [
    *("Album", "Artist", "Customer", "Employee", "Genre", "Invoice", "InvoiceLine", "MediaType"),
    *("Playlist", "PlaylistTrack", "Track"),
]
OUTCOMES = ["right", "wrong batch parked", "wrong records", "question", "other"]
TURNS = 2

DEADLINE = 300  # seconds: a slow reply is not a wrong one

Case = dict[str, Any]


class ToolCalls:
    """Ends a search at its first result, so that a model cannot spoil one that it got right."""

    def __init__(self, model: OpenAI, searches: set[str]) -> None:
        self._model, self._searches = model, searches
        self.start, self.aclose = model.start, model.aclose

    async def propose(self, prompt: Prompt) -> Reply:
        last = prompt.messages[-1]
        if last.role == "tool" and not last.failed and prompt.intent in self._searches:
            return Reply()
        return await self._model.propose(prompt)


def provider(options: argparse.Namespace, cases: list[Case]) -> Provider:
    if options.provider == "local":
        return Local()
    extra = {"tool_choice": options.tool_choice} if options.provider == "tools" else {}
    model = OpenAI(
        options.model, base_url=options.base_url, temperature=0, max_tokens=200, options=extra
    )
    if options.provider == "choices":
        return Failover(TypedChoices(model), deadline=DEADLINE)
    searches = {c["request"] for c in cases if any(a["name"][:5] == "find_" for a in c["actions"])}
    return Failover(ToolCalls(model, searches), deadline=DEADLINE)


def relevant(case: Case) -> list[str]:
    """The tables of the label, or else those that the request names."""
    labelled = {action["name"].partition("_")[2] for action in case["actions"]}
    named = {name for name in TABLES if re.search(name, case["request"], re.IGNORECASE)}
    return sorted(labelled or named or {"Customer"})


def effect(run: Run) -> tuple[str, Any] | None:
    if run.state == "parked" and run.review:
        shown = {"op", "table", "key", "before", "after"}
        changes = (change.model_dump(mode="json", include=shown) for change in run.review.changes)
        return "changes", sorted(json.dumps(change, sort_keys=True) for change in changes)
    if run.result and run.result.records is not None and not run.result.question:
        return "records", run.result.records
    return None


def judge(run: Run, expected: tuple[str, Any] | None) -> str:
    if (found := effect(run)) is None:
        return "question" if run.result and run.result.question else "other"
    if found == expected:
        return "right"
    return "wrong batch parked" if found[0] == "changes" else "wrong records"


def measure(app: App, cases: list[Case], narrow: bool) -> list[str]:
    client, outcomes = app.client(), []

    def settled(**submission: Any) -> Run:
        return client.wait(client.submit(**submission), timeout=TURNS * DEADLINE)

    for case in cases:
        expected = effect(settled(actions=case["actions"])) if case["actions"] else None
        if case["actions"] and not (expected and expected[1]):
            raise SystemExit(f"The label of {case['request']!r} changes or finds no row.")
        patterns = [f"*_{table}" for table in relevant(case)] if narrow else None
        run = settled(intent=case["request"], overrides={"actions": patterns, "turns": TURNS})
        outcomes.append(judge(run, expected))
        print(f"{outcomes[-1]:19} {case['request']}", flush=True)
        if outcomes[-1] != "right":
            print(f"{'':19} {detail(run):.200}", flush=True)
    return outcomes


def detail(run: Run) -> str:
    if run.review:
        return "; ".join(action.summary for action in run.review.actions)
    if run.error:
        return run.error.message
    return run.result.model_dump_json(exclude_none=True) if run.result else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chinook", type=Path, help="Chinook's SQL script for SQLite")
    parser.add_argument("provider", choices=["local", "choices", "tools"])
    parser.add_argument("--set", choices=["development", "held_out"], default="development")
    parser.add_argument("--every", type=int, default=1, help="take every Nth request")
    parser.add_argument("--base-url", default="http://127.0.0.1:8080/v1")
    parser.add_argument("--model", default="smollm2-360m-instruct")
    parser.add_argument("--tool-choice", choices=["required", "auto"], default="required")
    options = parser.parse_args()

    lines = Path(__file__).with_name(f"{options.set}.jsonl").read_text("utf-8").splitlines()
    # In this order the server can reuse its cached prompt of tools.
    cases = sorted(map(json.loads, lines[:: options.every]), key=relevant)
    began = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        with closing(sqlite3.connect(f"{folder}/chinook.db")) as database:
            database.executescript(options.chinook.read_text("utf-8-sig"))
        app = App(database_url=f"sqlite:///{folder}/chinook.db", provider=provider(options, cases))
        for table in TABLES:
            app.expose(table, operations=["find", "create", "update", "delete"])
        with app:
            outcomes = measure(app, cases, narrow=options.provider == "tools")

    print(f"\n{options.provider} on {options.set}, {time.monotonic() - began:.0f} s")
    for title, clear in (("clear requests", True), ("requests that deserve a question", False)):
        counts = Counter(
            o for c, o in zip(cases, outcomes, strict=True) if bool(c["actions"]) == clear
        )
        total = counts.total()
        shares = (f"{o} {counts[o]} ({counts[o] / total:.0%})" for o in OUTCOMES if counts[o])
        print(f"{total} {title}: {', '.join(shares)}")


if __name__ == "__main__":
    main()
