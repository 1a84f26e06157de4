"""A browser's session, as an administrator sees it."""

from datetime import datetime

from sayso_core.access.identity import Principal
from sayso_core.values import Value


class SessionInfo(Value):
    id: str  # This is a hash of the cookie, so it cannot be used to sign in.
    principal: Principal
    expires_at: datetime
