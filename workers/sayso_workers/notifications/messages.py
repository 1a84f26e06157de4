"""What is sent about a review. It holds names and counts: no intent, argument or row value."""

import html
import os
from datetime import UTC, datetime
from typing import NamedTuple

import httpx
import orjson
from standardwebhooks import Webhook

from sayso_core.errors import Misconfigured
from sayso_core.oversight.notifications import Notification
from sayso_core.state.records import Record
from sayso_core.text.inert import visible
from sayso_core.values import JsonObject
from sayso_workers.providers.transport.addresses import is_loopback

_HEADLINES = {"opened": "A review is waiting.", "expiring": "A review is about to expire."}
_LONGEST_TEXT = 3000  # Slack's limit for a section


class Message(NamedTuple):
    url: httpx.URL
    headers: dict[str, str]
    body: bytes


def build(notification: Notification, run: Record, kind: str, public_url: str) -> Message:
    url = checked_url(notification.url or _read(str(notification.url_env)))
    about, headers = _about(run, public_url), {"content-type": "application/json"}
    if notification.kind == "slack":
        return Message(url, headers, orjson.dumps(_for_slack(about, kind)))
    now = datetime.now(UTC)
    body = orjson.dumps({"type": f"review.{kind}", "timestamp": now, "data": about})
    id = f"msg_{run.id}_{run.generation}_{kind}"  # the same on every attempt
    headers |= {
        "webhook-id": id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": _signer(str(notification.secret_env)).sign(id, now, body),
    }
    return Message(url, headers, body)


def checked_url(address: str) -> httpx.URL:
    """No message repeats the address, which may be a secret."""
    try:
        url = httpx.URL(address.strip())
    except httpx.InvalidURL:
        url = httpx.URL()
    if not url.host or not (url.scheme == "https" or (url.scheme == "http" and is_loopback(url))):
        raise Misconfigured(
            "A notification's address must start with https://, unless on loopback."
        )
    return url


def _read(variable: str) -> str:
    if not (value := os.environ.get(variable, "").strip()):
        raise Misconfigured(f"Set the environment variable {variable}, which a notification names.")
    return value


def _signer(variable: str) -> Webhook:
    secret = _read(variable)
    try:
        return Webhook(secret)
    except Exception:
        raise Misconfigured(f"{variable} must hold whsec_ and a key in base64.") from None


def _about(run: Record, public_url: str) -> JsonObject:
    assert run.review
    return {
        "run_id": run.id,
        "url": f"{public_url.rstrip('/')}/#/runs/{run.id}",
        "tenant": run.tenant,
        "requester": run.requester,
        "agent": run.request.agent,
        "actions": [action.name for action in run.review.actions],
        "changes": len(run.review.changes),
        "quorum": run.review.quorum,
        "approvals": len(run.outcome.votes),
        "expires_at": run.review.expires_at,
    }


def _for_slack(about: JsonObject, kind: str) -> JsonObject:
    """Names go only into plain text, where Slack makes no mention, link or emphasis of them."""
    lines = (
        f"{_HEADLINES[kind]} It expires at {about['expires_at']:%Y-%m-%d %H:%M} UTC.",
        f"Rows: {about['changes']}. Approvals: {about['approvals']} of {about['quorum']}.",
        f"Requested by {about['requester']}, in {about['tenant']}.",
        f"Actions: {', '.join(dict.fromkeys(about['actions']))}",
    )
    text = html.escape("\n".join(map(visible, lines)), quote=False)[:_LONGEST_TEXT]
    link = f"<{html.escape(about['url'], quote=False)}|Open the review>"
    return {
        "text": _HEADLINES[kind],
        "blocks": [
            {"type": "section", "text": {"type": "plain_text", "text": text, "emoji": False}},
            {"type": "section", "text": {"type": "mrkdwn", "text": link, "verbatim": True}},
        ],
    }
