import os
import sqlite3
import sys
from contextlib import closing

import pytest

from sayso import from_toml
from tests.examples.readme import EXAMPLES
from tests.support.http import Site
from tests.support.processes import Process


@pytest.fixture
def site(tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as db:
        db.executescript((EXAMPLES / "no_code/shop.sql").read_text())
    app = from_toml(EXAMPLES / "no_code/sayso.toml", database_url=f"sqlite:///{tmp_path}/shop.db")
    with app, closing(Site(app)) as site:
        yield site


@pytest.mark.parametrize("framework", ["langgraph", "pydantic_ai", "openai_agents"])
def test_the_agent_pauses_and_goes_on_with_the_reason_or_the_receipt(site, framework):
    person = site.app.client("bo")
    token = site.token("pricing-agent", ["submit"], agent=True)

    def run_agent(answer):
        agent = Process(
            [sys.executable, EXAMPLES / f"agent_frameworks/with_{framework}.py"],
            env=os.environ | {"SAYSO_URL": site.url, "SAYSO_TOKEN": token},
        )
        try:
            run = person.get(agent.expect(r"sayso approve (\w+)"))
            assert (run.state, run.intent) == ("parked", "The supplier raised its price.")
            answer(run)
            assert agent.wait() == 0, agent.stderr
        finally:
            agent.popen.kill()
        return agent.stdout.splitlines()[-1]

    rejected = run_agent(lambda run: person.reject(run, "Too dear."))
    assert rejected.startswith("Nothing changed.") and "Too dear." in rejected
    approved = run_agent(person.approve)
    assert approved.startswith("Committed, as approved by bo") and "32.5" in approved
    assert [run.state for run in person.runs().runs] == ["executed", "cancelled"]
