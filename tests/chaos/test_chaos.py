import subprocess
import sys
from pathlib import Path

import pytest

from tests.chaos.checker import Evidence, check
from tests.chaos.tickets import HALTING, Ticket


@pytest.mark.timeout(600)
def test_a_minute_of_chaos_is_clean(postgres_server, redis_server):
    arguments = ["--runs", "2000", "--pause", "2", "--pickups", "0", "--minutes", "7"]
    done = subprocess.run(
        [sys.executable, "-m", "tests.chaos", *arguments],
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "PostgreSQL crashed" in done.stdout


SUBMITTED = {"what": "submitted", "ticket": 0, "run": "r", "at": 1}
APPROVING = {"what": "approving", "ticket": 0, "parts": [1, 2]}
BOTH = [(0, 1, 5), (0, 2, 5)]


def run(state, code=None, waits_in="retention"):
    return [("r", "0 custom", state, code, None, waits_in)]


def also(**entry):
    return {"journal": [SUBMITTED, APPROVING, entry]}


@pytest.mark.parametrize(
    ("violation", "damage"),
    [
        (None, {}),
        (None, also(what="halted", asked=4, returned=6, at=7)),
        ("lost", {"parts": []}),
        ("lost", {"parts": [], "runs": []}),
        ("lost", {"parts": [], "runs": run("failed", "internal")}),
        ("twice", {"parts": BOTH * 2}),
        ("twice", {"mail": [0, 0]}),
        ("partial", {"parts": BOTH[:1]}),
        ("partial", {"unbalanced": [0]}),
        ("partial", {"runs": run("failed", "worker_lost")}),
        ("unapproved", {"journal": [SUBMITTED]}),
        ("unapproved", {"journal": [SUBMITTED, APPROVING | {"parts": [1]}]}),
        ("after halt", also(what="halted", asked=2, returned=3, at=4)),
        ("after halt", also(what="cancelled", ticket=0)),
        ("stuck", {"parts": [], "runs": run("approved", waits_in="claim")}),
        ("keys left over", {"keys": ["sayso:lease:r"]}),
    ],
)
def test_the_checker_names_each_kind_of_damage(violation, damage):
    sound = {"journal": [SUBMITTED, APPROVING], "parts": BOTH, "runs": run("executed")}
    evidence = Evidence(**{"mail": [], "keys": []} | sound | damage)
    found, _ = check([Ticket(0, HALTING, "custom", "approve by HTTP", True)], evidence)
    assert [name for name, tickets in found.items() if tickets] == (
        [violation] if violation else []
    )
