"""A pytest plugin that runs each promise's tests with that promise's guard taken out."""

import re
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import Phase, settings

from sayso import allow
from sayso_changes import Tables
from sayso_core.actions.catalog import Catalog
from sayso_core.state import lifecycle
from sayso_policies.rulings import judge
from sayso_storage.record import runs
from tests.support.shop import eventually

ROOT = Path(__file__).parents[2]
_apply, _get = Tables.apply, Catalog.get

# Replacing these attributes takes out the guard of the promise with that number.
REMOVALS = {
    1: {
        "sayso_workers.stages.batch.judge": lambda steps, policies, _, *rest: judge(
            steps, policies, allow(), *rest
        )
    },
    2: {
        "sayso_changes.Tables.apply": lambda tables, connection, ctx, calls, *_: _apply(
            tables, connection, ctx, calls, None, None
        )
    },
    3: {
        "sayso_storage.record.runs._SAVE_RECEIPT": runs._SAVE_RECEIPT.replace(
            "AND sayso.runs.version = given.version", ""
        ),
        "sayso_storage.record.runs.Runs.begin_commit": lambda *_: runs.Standing(False, None),
    },
    4: {"sayso_workers.sweeper.Sweeper._lost_messages": lambda *_: []},
    5: {"sayso_workers.signed_answers.is_signed": lambda *_: True},
    6: {"sayso_storage.database.Database.lock_tenant": lambda *_, **__: None},
    7: {"sayso_workers.claims.Claims.drop": lambda *_: None},
    8: {"sayso_runs.submit.Redactor": lambda: SimpleNamespace(learn=len, text=str)},
    9: {
        "sayso_core.actions.catalog.Catalog.get": lambda catalog, name: (
            _get(catalog, name) or _get(catalog, "record")
        )
    },
    10: {"sayso_core.state.lifecycle.rescue": lambda run, _: lifecycle.claim(run, 600)},
    11: {"sayso_changes.drivers.postgres.watcher._stop": lambda *_: None},
}


def named_tests():
    """Return the tests that the manual names for each promise."""
    page = (ROOT / "docs/promises.md").read_text("utf-8")
    sections = re.findall(r"^### (\d+)\. (.*?)(?=^##|\Z)", page, flags=re.M | re.S)
    return {int(number): re.findall(r"`(tests/\S+::\w+)`", text) for number, text in sections}


def chosen_tests():
    """Return one test for each promise. Crash tests start workers that would keep their guards."""
    return {
        promise: next(test for test in tests if "test_crashes" not in test)
        for promise, tests in named_tests().items()
    }


@pytest.fixture(autouse=True)
def _without_its_guard(request, monkeypatch):
    test = request.node.nodeid.partition("[")[0]
    (promise,) = (promise for promise, chosen in chosen_tests().items() if chosen == test)
    for target, replacement in REMOVALS[promise].items():
        monkeypatch.setattr(target, replacement)
    # A test that is bound to fail need not wait long, nor look for its smallest example.
    monkeypatch.setattr(eventually, "__defaults__", (5,))
    settings.register_profile("failing", settings.default, phases=[Phase.generate])
    settings.load_profile("failing")
