"""How servers and workers start, log and stop."""

import json
import os
import resource
import signal
import socket
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import pytest

from sayso import Client
from tests.cli.support import tokens_for, use_desk_app
from tests.support.shop import call, set_email


def test_sigterm_answers_open_requests_and_lets_work_in_hand_commit(sayso, shop, monkeypatch):
    use_desk_app(sayso, shop, monkeypatch)
    (token,) = tokens_for(shop, "ana")
    server = sayso.start("up")
    headers = {"authorization": f"Bearer {token}"}
    with Client(server.url, token) as client:
        parked = client.ask(actions=[set_email(1, "new@shop.example")])
        held = client.submit(actions=[call("hold")])
    server.expect("holding")

    address = urlsplit(server.url)
    with socket.create_connection((address.hostname, address.port)) as poll:
        request = f"GET /v1/runs/{held.id}?wait=30 HTTP/1.1\r\nhost: {address.netloc}\r\n"
        poll.sendall(f"{request}authorization: Bearer {token}\r\n\r\n".encode())
        with httpx.stream("GET", f"{server.url}/v1/runs/{parked.id}/events", headers=headers) as s:
            lines = s.iter_lines()
            next(lines)
            server.popen.terminate()
            answer = poll.makefile().read()
            server.expect("Draining")
    assert answer.startswith("HTTP/1.1 200")
    assert json.loads(answer.rpartition("\n")[2])["state"] == "approved"

    (sayso.folder / "go").touch()
    assert server.wait() == 0
    assert shop.ledger() == ["held"]
    assert [line for line in server.logs if line.get("level") == "error"] == []
    assert token not in server.stderr


@pytest.mark.parametrize("backend", ["fleet"])
def test_worker_processes_are_replaced_and_never_outlive_their_parent(sayso, shop, monkeypatch):
    use_desk_app(sayso, shop, monkeypatch)
    transport = shop.start(workers=False).runtime.transport
    parent = sayso.start("worker", "--processes", 2, "--queue", "execute", "--queue", "Resolve")
    child = parent.expect(r'"pid": (\d+)', 2)
    assert "serves propose. Start" in sayso.run("doctor", status=1).stdout
    assert transport.workers() == [["resolve", "execute"]] * 2

    os.kill(int(child), signal.SIGKILL)
    assert parent.expect(r'"pid": (\d+)', 3) != child
    parent.stop(signal.SIGKILL)
    assert parent.logs[-1]["event"] == "Stopped."


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="only Linux pins processes")
@pytest.mark.parametrize("backend", ["fleet"])
@pytest.mark.parametrize("processes", [2, 3])
def test_workers_keep_to_a_core_each_only_if_they_match_the_cores(
    sayso, shop, monkeypatch, processes
):
    use_desk_app(sayso, shop, monkeypatch)
    shop.app().migrate()
    allowed = os.sched_getaffinity(0)
    cores = sorted(allowed)[:2]
    os.sched_setaffinity(0, cores)
    try:
        parent = sayso.start("worker", "--processes", processes)
    finally:
        os.sched_setaffinity(0, allowed)
    pids = [int(parent.expect(r'"pid": (\d+)', n + 1)) for n in range(processes)]
    found = [sorted(os.sched_getaffinity(pid)) for pid in pids]
    assert found == ([[core] for core in cores] if len(cores) == processes else [cores] * processes)


@pytest.mark.parametrize("backend", ["fleet"])
def test_ctrl_c_drains_every_worker_process(sayso, shop, monkeypatch):
    use_desk_app(sayso, shop, monkeypatch)
    shop.app().migrate()
    parent = sayso.start("worker", "--processes", 2)
    parent.expect("is ready", 2)
    os.killpg(parent.popen.pid, signal.SIGINT)
    assert parent.wait() == 0
    assert [line["event"] for line in parent.logs].count("Stopped.") == 2


@pytest.mark.skipif(not Path("/proc/self/limits").exists(), reason="it reads Linux's limits")
def test_the_soft_limit_on_open_files_is_raised(sayso):
    (sayso.folder / "sayso.toml").touch()
    before = _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, hard))
    try:
        server = sayso.spawn("up", "--port", 0)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, before)
    server.expect("Sayso is up")
    server.expect("The app has no actions")
    assert resource.prlimit(server.popen.pid, resource.RLIMIT_NOFILE) == (hard, hard)
    assert server.stop(signal.SIGINT) == 0
