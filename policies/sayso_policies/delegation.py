"""A grant only narrows what its parent may do."""

from collections.abc import Collection, Sequence

from sayso_core.access.identity import Principal, Scope
from sayso_core.actions.catalog import matches
from sayso_core.errors import Code, SaysoError

DEEPEST = 8
_LONGEST_NAME = 200


def narrow(
    parent: Principal, name: str, scopes: Collection[Scope], actions: Sequence[str] | None
) -> Principal:
    """Make the grantee. It is always an agent, so that one person cannot become a quorum."""
    if len(parent.delegated_by) >= DEEPEST:
        raise SaysoError(Code.FORBIDDEN, f"Delegation goes {DEEPEST} grants deep at most.")
    if wider := set(scopes) - parent.scopes:
        raise SaysoError(Code.FORBIDDEN, f"The grantor does not hold {min(wider)} itself.")
    if Scope.APPROVE in scopes:
        raise SaysoError(Code.FORBIDDEN, f"{Scope.APPROVE} cannot be granted to an agent.")
    for pattern in actions or ():
        if parent.actions is not None and not _within(pattern, parent.actions):
            raise SaysoError(Code.FORBIDDEN, f"The grantor may not use {pattern!r} itself.")
    # Runs and plans belong to a name, so a grantor must not get to pick someone else's.
    if len(name := f"{parent.name}/{name}") > _LONGEST_NAME:
        message = f"With its grantors' names, a name is {_LONGEST_NAME} characters at most."
        raise SaysoError(Code.INVALID_REQUEST, message)
    return Principal(
        name=name,
        tenant=parent.tenant,
        scopes=frozenset(scopes),
        is_agent=True,
        delegated_by=(*parent.delegated_by, parent.name),
        actions=parent.actions if actions is None else tuple(actions),
    )


def _within(pattern: str, patterns: Sequence[str]) -> bool:
    if not set(pattern) & set("*?["):
        return matches(pattern, patterns)
    # Only a star can stand for another pattern's wildcards.
    plain = [other for other in patterns if not set(other) & set("?[")]
    return pattern in patterns or ("[" not in pattern and matches(pattern, plain))
