"""What is sent about a run. It holds names and counts: no intent, argument or row value."""

import html
import os
from collections import Counter
from collections.abc import Sequence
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
_PLURAL_HEADLINES = {"opened": "reviews are waiting.", "expiring": "reviews are about to expire."}
_LONGEST_TEXT = 3000  # This is Slack's limit for a section.
_SHOWN_IN_SLACK = 10  # Each takes two of a message's 50 blocks.

Topic = tuple[str, Record]  # A topic is a kind of notice, and the run that it is about.


class NoticeBody(NamedTuple):
    url: httpx.URL
    headers: dict[str, str]
    body: bytes


def build(notification: Notification, topics: Sequence[Topic], public_url: str) -> NoticeBody:
    url = checked_url(notification.url or _read(str(notification.url_env)))
    headers, console = {"content-type": "application/json"}, public_url.rstrip("/")
    if notification.kind == "slack":
        return NoticeBody(url, headers, orjson.dumps(_for_slack(topics, console)))
    ((kind, run),), now = topics, datetime.now(UTC)
    if kind == "ended":
        type, data = "run.ended", _about_end(run, console)
    else:
        type, data = f"review.{kind}", _about_review(run, console)
    body = orjson.dumps({"type": type, "timestamp": now, "data": data})
    id = f"msg_{run.id}_{run.generation}_{kind}"  # The id is the same on every attempt.
    headers |= {
        "webhook-id": id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": _signer(str(notification.secret_env)).sign(id, now, body),
    }
    return NoticeBody(url, headers, body)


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


def _about(run: Record, console: str) -> JsonObject:
    return {
        "run_id": run.id,
        "url": f"{console}/#/runs/{run.id}",
        "tenant": run.tenant,
        "requester": run.requester,
        "agent": run.request.agent,
    }


def _about_end(run: Record, console: str) -> JsonObject:
    error = run.outcome.error
    return _about(run, console) | {"state": run.state, "code": error and error.code}


def _about_review(run: Record, console: str) -> JsonObject:
    assert run.review
    return _about(run, console) | {
        "actions": [action.name for action in run.review.actions],
        "changes": len(run.review.changes),
        "quorum": run.review.quorum,
        "approvals": len(run.outcome.votes),
        "expires_at": run.review.expires_at,
    }


def _for_slack(topics: Sequence[Topic], console: str) -> JsonObject:
    """Gather the reviews into one message, which shows those that expire first."""
    headline = " ".join(
        _HEADLINES[kind] if count == 1 else f"{count} {_PLURAL_HEADLINES[kind]}"
        for kind, count in Counter(kind for kind, _ in topics).items()
    )
    reviews = [(kind, _about_review(run, console)) for kind, run in topics]
    reviews.sort(key=lambda review: review[1]["expires_at"])
    blocks = [block for each in reviews[:_SHOWN_IN_SLACK] for block in _slack_review(*each)]
    if left_out := len(reviews[_SHOWN_IN_SLACK:]):
        blocks.append(_slack_link(f"{console}/#/inbox", f"{left_out} more in the inbox"))
    return {"text": headline, "blocks": [_slack_text(headline), *blocks] if topics[1:] else blocks}


def _slack_review(kind: str, about: JsonObject) -> list[JsonObject]:
    text = _slack_text(
        f"{_HEADLINES[kind]} It expires at {about['expires_at']:%Y-%m-%d %H:%M} UTC.",
        f"Rows: {about['changes']}. Approvals: {about['approvals']} of {about['quorum']}.",
        f"Requested by {about['requester']}, in {about['tenant']}.",
        f"Actions: {', '.join(dict.fromkeys(about['actions']))}",
    )
    return [text, _slack_link(about["url"], "Open the review")]


def _slack_text(*lines: str) -> JsonObject:
    """Names go only into plain text, where Slack makes no mention, link or emphasis of them."""
    text = html.escape("\n".join(map(visible, lines)), quote=False)[:_LONGEST_TEXT]
    return {"type": "section", "text": {"type": "plain_text", "text": text, "emoji": False}}


def _slack_link(url: str, label: str) -> JsonObject:
    link = f"<{html.escape(url, quote=False)}|{label}>"
    return {"type": "section", "text": {"type": "mrkdwn", "text": link, "verbatim": True}}
