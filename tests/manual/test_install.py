"""The wheel holds everything, and nothing else."""

import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[2]

MAIN_JOB = """
import sayso, sqlite3
from starlette.testclient import TestClient

assert sayso.__file__.startswith("{site}"), sayso.__file__
with sqlite3.connect("sayso.db") as db:
    db.executescript("CREATE TABLE genre (id integer PRIMARY KEY, name text)")
app = sayso.App()
app.expose("genre", operations=["create"])
with app, TestClient(app.asgi()) as web:
    client = app.client()
    client.wait(client.approve(client.ask("add a genre with name Polka")))
    assert "<script" in web.get("/").text
print(db.execute("SELECT name FROM genre").fetchall())
"""


def test_the_wheel_runs_the_main_job_outside_the_checkout(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    site = tmp_path / "site"
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    assert all(package.name.startswith("sayso") for package in site.iterdir())
    assert len(list(site.glob("*/py.typed"))) == 8
    ran = subprocess.run(
        [sys.executable, "-c", MAIN_JOB.format(site=site)],
        cwd=tmp_path,
        env={"PYTHONPATH": str(site)},
        capture_output=True,
        text=True,
    )
    assert ran.stdout == "[('Polka',)]\n", ran.stderr
