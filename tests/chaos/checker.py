"""Judges a chaos run from the callers' journal and plain SQL. It imports nothing of Sayso's."""

import json
import re
from collections import Counter, defaultdict
from dataclasses import dataclass

from tests.chaos.tickets import HALTING

VIOLATIONS = ("lost", "twice", "partial", "unapproved", "after halt", "stuck", "keys left over")
# A run may honestly fail with these when its workers or its database keep dying.
FAULT_CODES = ("worker_lost", "database_error", "deadline", "busy")
# Keys that stay for good. The streams among them must be empty.
FIXED_KEYS = re.compile(r"sayso:(metrics|workers|decisions|reviews:\w+)")

_PARTS = """
    SELECT ticket, part, date_part('epoch', pg_xact_commit_timestamp(xmin)) FROM ledger
    UNION ALL SELECT ticket, 2, date_part('epoch', pg_xact_commit_timestamp(xmin)) FROM cell
    WHERE decision IS NOT NULL"""
# These are the tickets whose lines disagree with what the ledger's trigger should have written.
_UNBALANCED = """
    SELECT ticket FROM ledger LEFT JOIN audit ON line = to_jsonb(ledger)
    GROUP BY ledger.id HAVING count(audit.id) <> 1
    UNION ALL SELECT id FROM total LEFT JOIN (
        SELECT mod(ticket, 200) AS id, count(*) FROM ledger GROUP BY 1) posted USING (id)
    WHERE lines <> coalesce(count, 0)"""
_RUNS = """
    SELECT id, request::json -> 'submission' ->> 'intent', state,
        outcome::json -> 'error' ->> 'code', outcome::json -> 'effects' -> 0 ->> 'state', waits_in
    FROM sayso.runs WHERE tenant <> 'pickup'"""


@dataclass
class Evidence:
    journal: list  # what callers asked, and were told
    parts: list  # ticket, part, time of commit
    mail: list  # ticket
    runs: list  # id, intent, state, code, state of the effect, where it waits
    keys: list  # left in Redis
    unbalanced: list = ()  # ticket


def gather(journal, sql, redis):
    return Evidence(
        [json.loads(line) for line in journal.read_text().splitlines()],
        sql(_PARTS),
        [ticket for (ticket,) in sql("SELECT ticket FROM mail")],
        sql(_RUNS),
        left_over(redis),
        [ticket for (ticket,) in sql(_UNBALANCED)],
    )


def left_over(redis):
    return [
        key
        for key in map(bytes.decode, redis.scan_iter())
        if not FIXED_KEYS.fullmatch(key) or (redis.type(key) == b"stream" and redis.xlen(key))
    ]


def check(tickets, evidence):
    """The tickets that break each promise, and a count of how the runs ended."""
    told, parts, runs = defaultdict(dict), defaultdict(list), defaultdict(list)
    halts = [entry for entry in evidence.journal if entry["what"] == "halted"]
    for entry in evidence.journal:
        told[entry.get("ticket")][entry["what"]] = entry
    for number, part, at in evidence.parts:
        parts[number].append((part, at))
    for run in evidence.runs:
        runs[int(run[1].split()[0])].append(run)
    mail = Counter(evidence.mail)
    found, outcomes = {name: [] for name in VIOLATIONS}, Counter()
    found["keys left over"] = evidence.keys
    found["partial"] += evidence.unbalanced
    for ticket in tickets:
        n = ticket.number
        for name in set(_judge(ticket, told[n], parts[n], mail[n], runs[n], halts)):
            found[name].append(n)
        for _, _, state, code, effect, _ in runs[n]:
            uncertain = effect == "uncertain" and "its effect uncertain"
            outcomes[", ".join(filter(None, (state, code, uncertain)))] += 1
    return found, outcomes


def _judge(ticket, told, parts, mails, runs, halts):
    written = sorted(part for part, _ in parts)
    granted = [1, 2] if ticket.decision == "allow" else told.get("approving", {}).get("parts", [])
    if len(written) > len(set(written)) or mails > 1 or len(runs) > 1:
        yield "twice"
    if set(written) - set(granted) or (mails and not written):
        yield "unapproved"
    if written and set(granted) - set(written):
        yield "partial"
    if written and told.keys() & {"cancelled", "rejected"}:
        yield "after halt"
    if "submitted" not in told:
        yield "stuck"
        return
    for halt in halts if ticket.tenant == HALTING else ():
        covered = told["submitted"]["at"] < halt["asked"]
        if any(at > halt["returned"] and (covered or at < halt["at"]) for _, at in parts):
            yield "after halt"
    run = next((run for run in runs if run[0] == told["submitted"]["run"]), None)
    if run is None:
        yield "lost"
        return
    _, _, state, code, effect, waits_in = run
    if waits_in not in ("retention", "settlement"):
        yield "stuck"
    elif state == "executed":
        if not written or (effect == "done" and not mails):
            yield "lost"
    elif written:
        yield "partial"  # rows without a receipt
    elif code not in _fair_endings(ticket):
        yield "lost"


def _fair_endings(ticket):
    asked = {"reject": "rejected", "expire": "expired", "cancel": "cancelled"}
    halted = ("halted",) if ticket.tenant == HALTING else ()
    return (asked.get(ticket.decision.split()[-1], "-"), *halted, *FAULT_CODES)
