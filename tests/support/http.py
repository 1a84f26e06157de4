"""A real server on a free port of this machine, and raw HTTP to it."""

import socket
import threading
import uuid

import httpx
import uvicorn

from sayso import Context, Scope
from sayso.server.application import create_server
from tests.support.shop import eventually

EVERYTHING = tuple(Scope)


class Served:
    """Serves an ASGI app from a thread until it is closed."""

    def __init__(self, asgi, port=0):
        self._socket = socket.create_server(("127.0.0.1", port), backlog=2048)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.port = self._socket.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        config = uvicorn.Config(
            asgi,
            log_config=None,
            access_log=False,
            lifespan="off",
            ws="none",
            timeout_graceful_shutdown=0,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=[[self._socket]], daemon=True)
        self._thread.start()
        eventually(lambda: self._server.started)

    def close(self):
        self._server.should_exit = True
        self._thread.join()


class Site(Served):
    """A started app with its server."""

    def __init__(self, app, asgi=None, prefix=""):
        self.app, self.asgi = app, asgi or create_server(app)
        super().__init__(self.asgi)
        self.origin, self.url = self.url, self.url + prefix
        self._clients = []

    def token(self, name="ana", scopes=EVERYTHING, **options):
        return self.app.create_token(name, scopes, **options)

    def http(self, token=None, **options):
        """Raw HTTP. A POST gets a new key unless it has one, or has the header `Keyless`."""

        def add_key(request):
            if request.method == "POST" and "keyless" not in request.headers:
                request.headers.setdefault("Idempotency-Key", uuid.uuid4().hex)

        client = httpx.Client(
            base_url=self.url,
            timeout=60,
            verify=False,
            event_hooks={"request": [add_key]},
            **options,
        )
        if token:
            client.headers["Authorization"] = f"Bearer {token}"
        self._clients.append(client)
        return client

    def user(self, name="ana", scopes=EVERYTHING, **options):
        return self.http(self.token(name, scopes, **options))

    def close(self):
        for client in self._clients:
            client.close()
        super().close()


def refused(response):
    """The status and code of an answer that is a well-formed problem."""
    assert response.headers["content-type"] == "application/problem+json", response.text
    problem = response.json()
    assert problem["status"] == response.status_code and problem["title"] and problem["detail"]
    return response.status_code, problem["code"]


def batch(*calls, **more):
    return {"actions": [call.model_dump() for call in calls], **more}


def ask(http, *calls, **more):
    """Submit, and return the run once it is parked or has ended."""
    started = http.post("/v1/runs", json=batch(*calls, **more))
    assert started.status_code == 202, started.text
    return wait(http, started.json())


def wait(http, run):
    return http.get(f"/v1/runs/{run['id']}", params={"wait": 60}).json()


def verdict(run, verdict="approve", **more):
    return {"verdict": verdict, "digest": run["review"]["digest"], "reason": "Checked.", **more}


def decide(http, run, *said, **more):
    return http.post(f"/v1/runs/{run['id']}/decisions", json=verdict(run, *said, **more))


class Blocking:
    """Drives an async client from a test that is not async."""

    def __init__(self, client, runner):
        self._client, self._runner = client, runner

    def __getattr__(self, name):
        return lambda *args, **kwargs: self._runner.run(
            getattr(self._client, name)(*args, **kwargs)
        )

    def events(self, *args, **kwargs):
        async def collect():
            return [event async for event in self._client.events(*args, **kwargs)]

        return self._runner.run(collect())

    def close(self):
        self.aclose()


def send_mail():
    raise ConnectionResetError


def mail(ctx: Context) -> None:
    """Send a mail whose fate is unknown."""
    ctx.after_commit(send_mail)
