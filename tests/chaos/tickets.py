"""What each run is asked to do, and what is then decided. A ticket is one run's number."""

import random
from typing import NamedTuple

TENANTS = ("north", "south", "halting")
HALTING = "halting"  # the one tenant that is halted and restored

_DECISIONS = {
    "approve on the stream": 34,
    "approve by HTTP": 16,
    "approve a subset": 8,
    "allow": 16,
    "reject": 8,
    "expire": 4,
    "cancel": 5,
    "approve, then cancel": 9,
}
_WORK = {"custom": 30, "sentence": 20, "table": 20, "previewed": 20, "effect": 10}


class Ticket(NamedTuple):
    number: int
    tenant: str
    work: str
    decision: str
    by_http: bool

    @property
    def intent(self):
        return f"{self.number} {self.work} {self.decision}"


def draw(count, seed):
    chance = random.Random(seed)

    def pick(weights):
        return chance.choices(list(weights), list(weights.values()))[0]

    return [
        Ticket(
            number,
            chance.choices(TENANTS, (45, 40, 15))[0],
            pick(_WORK),
            pick(_DECISIONS),
            chance.random() < 0.5,
        )
        for number in range(count)
    ]


def batch_for(intent):
    """Two actions, which leave parts 1 and 2 of the ticket in the app's tables."""
    number, work, decision = intent.split(" ", 2)
    ticket = int(number)

    def post(part, name="post", **more):
        arguments = {"ticket": ticket, "part": part, "decision": decision, **more}
        return {"name": name, "arguments": arguments}

    if work == "table":
        values = {"ticket": ticket, "part": 1, "decision": decision}
        where = [{"column": "ticket", "op": "eq", "value": ticket}]
        return [
            {"name": "create_ledger", "arguments": {"values": values}},
            {"name": "update_cell", "arguments": {"where": where, "set": {"decision": decision}}},
        ]
    if work == "previewed":
        return [post(1, "post_previewed"), post(2, "post_previewed")]
    return [post(1, mail=work == "effect"), post(2)]
