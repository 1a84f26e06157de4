"""The main job, on a database that Sayso has never seen, with nothing but the real program."""

import signal

import httpx
import psycopg

from sayso import Approver, Client
from tests.cli.support import sqlite
from tests.support.shop import eventually

REQUEST = "set the email of customer 5 to a@b.example"
OLD, NEW = "frantisekw@jetbrains.com", "a@b.example"

COUNT_UPDATES = """
    CREATE TABLE updates (email text);
    CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql
        AS 'BEGIN INSERT INTO updates VALUES (NEW.email); RETURN NULL; END';
    CREATE TRIGGER note AFTER UPDATE ON customer FOR EACH ROW EXECUTE FUNCTION note()"""


def test_a_fleet_commits_once_what_an_approver_saw_on_the_stream(
    sayso, shared_data, postgres_url, real_redis_url
):
    script = (shared_data / "chinook/postgres.sql").read_text("utf-8-sig")
    with psycopg.connect(postgres_url) as db:
        db.execute(script.partition("\\c chinook_serial;")[2] + COUNT_UPDATES)
    sayso.settings.update(database_url=postgres_url, redis_url=real_redis_url)
    sayso.run("init", "--writable")
    sayso.run("migrate")
    workers = [sayso.spawn("worker"), sayso.spawn("worker", "--port", 0)]
    server = sayso.start("serve")
    sayso.settings["token"] = asker = sayso.token("ana", "submit")

    run = sayso.json("ask", REQUEST)
    assert run["state"] == "parked"
    with Approver(real_redis_url, sayso.token("bo", "agents:approve")) as approver:
        review = next(approver.reviews(timeout=60))
        change, noted = review.changes
        assert (change.before, change.after) == ({"email": OLD}, {"email": NEW})
        assert (noted.table, noted.after, noted.cause) == ("updates", {"email": NEW}, change.id)
        approver.approve(review)
    with Client(server.url, asker) as client:
        assert client.wait(run["id"]).state == "executed"

    with psycopg.connect(postgres_url) as db:
        assert db.execute("SELECT email FROM updates").fetchall() == [(NEW,)]
    for process in (server, workers[1]):
        eventually(lambda p=process: httpx.get(f"{p.url}/readyz").status_code == 200)
        eventually(lambda p=process: '"executed"} 1.0' in httpx.get(f"{p.url}/metrics").text)
    workers[0].expect("is ready")
    assert "2 workers live" in sayso.run("doctor", "--strict").stdout
    for process in (server, *workers):
        process.popen.terminate()
    for process in (server, *workers):
        assert process.wait() == 0
        assert process.logs[-1]["event"] == "Stopped."
        assert asker not in process.stderr
    assert run["id"] in {line.get("run_id") for worker in workers for line in worker.logs}


def test_a_parked_run_outlives_the_killing_of_sayso_up(sayso, shared_data):
    file = sayso.folder / "chinook.db"
    sqlite(file, (shared_data / "chinook/sqlite.sql").read_text("utf-8-sig"))
    sayso.settings["database_url"] = "sqlite:///chinook.db"
    sayso.run("init", "--writable", "--table", "customer")
    server = sayso.start("up")
    server.expect(r"sayso token create .*\n(.*\n)*To sign in")
    sayso.settings["token"] = sayso.token("ana", "submit,approve")
    run = sayso.json("ask", REQUEST)

    server.stop(signal.SIGKILL)
    email = "SELECT Email FROM Customer WHERE CustomerId = 5"
    assert sqlite(file, email) == [(OLD,)]
    sayso.start("up", "--port", server.url.rpartition(":")[2])

    done = sayso.json("approve", run["id"], "--digest", run["review"]["digest"])
    assert done["state"] == "executed"
    assert sqlite(file, email) == [(NEW,)]
