"""`sayso demo`."""

import os
import shlex
import socket
from pathlib import Path
from tempfile import TemporaryDirectory

from sayso.cli.addresses import DEFAULT_PORT, LOOPBACK
from sayso.cli.process import bind, running, serve_http, url_of
from sayso.cli.program import script
from sayso.cli.views.terminal import show, text
from sayso.console import sign_in
from sayso.demo.shop import FIRST_REQUEST, THINGS_TO_TRY, open_shop
from sayso_core.access.identity import Scope
from sayso_core.errors import Misconfigured


def run_demo(port: int | None) -> None:
    # The demo must never join a real deployment that this terminal is set up for.
    for name in [name for name in os.environ if name.upper().startswith("SAYSO_")]:
        del os.environ[name]
    bound = _default_or_free() if port is None else bind(LOOPBACK, port)
    with TemporaryDirectory(prefix="sayso-demo-") as folder:
        app, url = open_shop(Path(folder) / "shop.db"), url_of(bound)
        with running(app, workers=True, migrate=True) as stopping:
            token = app.create_token("you", list(Scope), roles=["manager"])
            waiting = app.client("packing-desk").ask(FIRST_REQUEST)
            link = sign_in.link(app, token, url)
            serve_http(app, bound, stopping, lambda: _welcome(url, link, token, waiting.id))


def _default_or_free() -> socket.socket:
    try:
        return bind(LOOPBACK, DEFAULT_PORT)
    except Misconfigured:
        return bind(LOOPBACK, 0)


def _welcome(url: str, link: str, token: str, run_id: str) -> None:
    setup = [
        f'export PATH={shlex.quote(str(script().parent))}:"$PATH" SAYSO_URL={url}',
        f"export SAYSO_TOKEN={token}",
        "sayso inbox",
        f"sayso approve {run_id}",
    ]
    show(
        text(("The demo shop is open.", "bold green"), " One request waits for your approval."),
        text(),
        text("Review it in the console. This link signs you in:"),
        text((f"  {link}", "cyan")),
        text(),
        text("Or paste this into another terminal:"),
        *(text((f"  {line}", "cyan")) for line in setup),
        text(),
        text("Then try these, there or in the console's ask box:"),
    )
    for intent, outcome in THINGS_TO_TRY.items():
        show(text((f'  sayso ask "{intent}"', "cyan")), text((f"      {outcome}", "dim")))
    show(text(), text("Ctrl-C closes the shop, and throws its data away."))
