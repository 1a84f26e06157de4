"""What a caller may see and do."""

from sayso_core.access.identity import Acting, Scope
from sayso_core.errors import Code, SaysoError
from sayso_core.state.records import Record


def check_acting(acting: Acting) -> None:
    if acting.for_another and Scope.ACT_AS not in acting.principal.scopes:
        raise SaysoError(Code.FORBIDDEN, f"Naming a requester needs the scope {Scope.ACT_AS}.")


def require(acting: Acting, scope: Scope) -> None:
    check_acting(acting)
    if scope not in acting.principal.scopes:
        raise SaysoError(Code.FORBIDDEN, f"This needs the scope {scope}.")


def holds(acting: Acting, scope: Scope) -> bool:
    """Check a scope. A backend's access to others' runs does not pass to its customer."""
    return scope in acting.principal.scopes and not acting.for_another


def owns(acting: Acting, run: Record) -> bool:
    if acting.for_another:
        return acting.name == run.requester and acting.conversation in (None, run.conversation)
    return acting.name in (run.requester, run.request.principal.name)


def sees_all_values(acting: Acting) -> bool:
    return holds(acting, Scope.APPROVE) or holds(acting, Scope.AUDIT)


def sees_all_runs(acting: Acting) -> bool:
    return holds(acting, Scope.READ) or sees_all_values(acting)


def sees_details(acting: Acting, run: Record) -> bool:
    return owns(acting, run) or sees_all_values(acting)


def values_withheld(what: str) -> SaysoError:
    """Return the refusal for a caller who asks for rows' values and may not see them."""
    message = f"{what} needs the scope {Scope.AUDIT} or {Scope.APPROVE}."
    return SaysoError(Code.FORBIDDEN, message)


def in_reach(acting: Acting, run: Record | None) -> Record:
    """Return the run. Another tenant's run is reported as if it did not exist."""
    check_acting(acting)
    if run is None or run.tenant != acting.principal.tenant:
        raise SaysoError(Code.NOT_FOUND, "There is no such run.")
    return run


def owned_or(scope: Scope, acting: Acting, run: Record | None) -> Record:
    run = in_reach(acting, run)
    if not (owns(acting, run) or holds(acting, scope)):
        raise SaysoError(Code.FORBIDDEN, f"Someone else's run needs the scope {scope}.")
    return run


def readable(acting: Acting, run: Record | None) -> Record:
    return in_reach(acting, run) if sees_all_runs(acting) else owned_or(Scope.READ, acting, run)
