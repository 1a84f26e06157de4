import asyncio
import socket
import subprocess
import sys

import pytest
from starlette.responses import HTMLResponse

from sayso import App, AsyncClient, Client, SaysoError
from sayso_producers import wire
from sayso_producers.operations import OPERATIONS
from sayso_producers.operations.runs import EVENTS
from tests.support.http import Blocking, Served, Site
from tests.support.shop import call


@pytest.fixture(params=[Client, AsyncClient])
def connect(request, monkeypatch):
    monkeypatch.setattr(wire, "_FIRST_PAUSE", 0.01)
    clients = []

    def connect(*args, **options):
        made = request.param(*args, **options)
        clients.append(made if request.param is Client else Blocking(made, runner))
        return clients[-1]

    with asyncio.Runner() as runner:
        yield connect
        for client in clients:
            client.close()


class Lossy:
    """Cuts the connection after each event, and in the first answer to each POST."""

    def __init__(self, asgi):
        self._asgi, self.keys = asgi, []

    async def __call__(self, scope, receive, send):
        key = dict(scope["headers"]).get(b"idempotency-key")
        cut = scope["path"].endswith("/events") or (key and key not in self.keys)
        self.keys += [key] if key else []
        bodies = 0

        async def send_part(message):
            nonlocal bodies
            if cut and message["type"] == "http.response.body":
                if (bodies := bodies + 1) > 1:
                    return
                body = message["body"][:10] if key else message["body"]
                message = message | {"body": body, "more_body": True}
            await send(message)

        await self._asgi(scope, receive, send_part)


def test_lost_answers_and_cut_streams_repeat_nothing_and_lose_nothing(shop, connect):
    app = shop.start()
    site = Site(app, lossy := Lossy(app.asgi()))
    try:
        client = connect(site.url, site.token())
        run = client.wait(client.approve(client.ask(actions=[call("record")])))
        assert list(client.events(run)) == list(app.client().events(run))
        assert shop.ledger() == ["noted"] and len(client.runs().runs) == 1
        assert (len(lossy.keys), len(set(lossy.keys))) == (4, 2)
    finally:
        site.close()


def test_an_unreachable_or_silent_server_is_named_and_the_token_is_not(connect):
    with socket.socket() as closed, socket.create_server(("127.0.0.1", 0)) as silent:
        closed.bind(("127.0.0.1", 0))
        for each in (closed, silent):
            url = f"http://127.0.0.1:{each.getsockname()[1]}"
            with pytest.raises(SaysoError, match=f"Cannot reach Sayso at {url}") as raised:
                connect(url, "sayso_secret", timeout=0.05, retries=1).submit("Hi")
            assert raised.value.code == "unavailable" and "secret" not in raised.value.message


@pytest.mark.parametrize("status", [200, 307, 502])
def test_an_answer_that_is_not_saysos_is_explained_and_never_followed(connect, status):
    paths = []

    async def stranger(scope, receive, send):
        paths.append(scope["path"])
        await HTMLResponse("<p>Hello</p>", status, {"Location": "/moved"})(scope, receive, send)

    served = Served(stranger)
    try:
        client = connect(served.url, "token", retries=1)
        for attempt in (client.me, lambda: list(client.events("a"))):
            with pytest.raises(SaysoError, match=f"answered {status}"):
                attempt()
        assert "/moved" not in paths and len(paths) == (4 if status == 502 else 2)
    finally:
        served.close()


def test_a_bad_url_or_token_is_refused_at_once():
    for url in ("", "localhost:8000", "ftp://a.example", "http://u:secret@a.example", "http://a:b"):
        with pytest.raises(SaysoError, match="URL must look like"):
            Client(url, "token")
    with pytest.raises(SaysoError, match="not a token"):
        Client("http://a.example", "two\nlines")


def test_every_route_that_the_clients_use_is_served():
    served = {(m, route.path) for route in App().asgi().routes for m in route.methods}
    assert {(each.method, each.path) for each in (*OPERATIONS.values(), EVENTS)} <= served


def test_a_client_loads_none_of_the_server():
    code = "import sys, sayso; sayso.Client('http://a.example', 'token'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    heavy = {"fastapi", "sqlalchemy", "redis", "dramatiq", "sayso_storage"}
    assert "httpx" in loaded and not heavy.intersection(loaded)
