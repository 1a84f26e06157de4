"""An app for real processes. A file in its folder, named for a failpoint, arms it once."""

import signal
import time
from functools import partial
from pathlib import Path

from sayso import App, Context, Limits, allow
from sayso_core import failpoints
from tests.support.shop import record

LIMITS = {"poll": 0.05, "sweep": 0.05, "claim": 1}


def send_mail(folder: str) -> None:
    with (Path(folder) / "mail").open("a") as mail:
        mail.write("sent\n")


def send_keyed_mail(folder: str, idempotency_key: str) -> None:
    with (Path(folder) / "mail").open("a") as mail:
        mail.write(f"{idempotency_key}\n")


def notify(ctx: Context, folder: str, keyed: bool = False) -> None:
    """Write a line, and send a mail about it."""
    record(ctx, "notified")
    ctx.after_commit(send_keyed_mail if keyed else send_mail, folder=folder)


def linger(ctx: Context, note: str = "lingered") -> None:
    """Write a line slowly."""
    record(ctx, note)
    time.sleep(0.3)


def poison(ctx: Context) -> None:
    """Kill whichever worker runs this."""
    time.sleep(0.1)
    signal.raise_signal(signal.SIGKILL)  # to this thread, so that it goes no further


def equip(app):
    for action in (notify, linger, poison):
        app.action(action)
    app.effect(send_keyed_mail, idempotent=True)
    app.policy(lambda step: allow() if step.name in ("linger", "poison") else None)
    return app


def _spring(trap):
    try:
        how = signal.Signals[trap.read_text()]
        trap.unlink()
    except (FileNotFoundError, KeyError):
        return
    signal.raise_signal(how)  # to this thread, so that it goes no further


def armed_app(folder, **options):
    app = equip(App(limits=Limits(**LIMITS), **options))
    app.action(record)
    for failpoint in failpoints.Failpoint:
        failpoints.armed[failpoint] = partial(_spring, Path(folder) / failpoint)
    return app
