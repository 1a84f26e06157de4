"""Telling others that a review has opened or is about to expire, or that a run has ended."""

from collections.abc import Sequence

from sayso_core.errors import Misconfigured
from sayso_core.oversight.notifications import Notification
from sayso_workers.notifications.messages import checked_url
from sayso_workers.notifications.notifier import Notifier


def chores(notifications: Sequence[Notification], public_url: str | None) -> list[Notifier]:
    """Make a chore for each receiver, so that a slow one holds up no other."""
    if notifications and not public_url:
        raise Misconfigured("A notification links to the console. Set SAYSO_PUBLIC_URL to it.")
    for notification in notifications:
        if notification.url:
            checked_url(notification.url)
    return [Notifier(notification) for notification in notifications]
