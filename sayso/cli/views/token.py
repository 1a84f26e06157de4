"""Tokens, for a person to read."""

from collections.abc import Sequence

from rich.table import Table

from sayso.cli.views.terminal import Piece, relative, table
from sayso_core.oversight.control import TokenInfo


def tokens_table(tokens: Sequence[TokenInfo]) -> Table:
    made = table(["Id", "Name", "Tenant", "Scopes", "Roles", "Status"], [*map(_row, tokens)])
    made.columns[0].no_wrap = True
    return made


def _row(token: TokenInfo) -> list[Piece]:
    principal = token.principal
    return [
        (str(principal.token_id), "cyan"),
        principal.name + " (agent)" * principal.is_agent,
        principal.tenant,
        ", ".join(sorted(scope.name.lower() for scope in principal.scopes)),
        ", ".join(principal.roles),
        _status(token),
    ]


def _status(token: TokenInfo) -> Piece:
    if not token.valid:
        return "revoked" if token.revoked else "expired", "red"
    return f"expires {relative(token.expires_at)}" if token.expires_at else "valid", "green"
