"""Pages of runs."""

from collections.abc import Callable

from sayso_core.access.identity import Acting, Scope
from sayso_core.errors import Code, SaysoError
from sayso_core.state.records import Record
from sayso_core.state.runs import Page, State
from sayso_policies import access, quorum
from sayso_policies.views import view
from sayso_runs.runtime import Runtime

LARGEST_PAGE = 200
_MOST_SCANS = 10  # then the page comes back short, with a cursor to go on from


def list_runs(
    runtime: Runtime,
    acting: Acting,
    state: State | None = None,
    decidable: bool = False,
    after: str | None = None,
    limit: int = 50,
) -> Page:
    """The newest first. Parked runs come in the order in which they expire."""
    access.check_acting(acting)
    if not 0 < limit <= LARGEST_PAGE:
        raise SaysoError(Code.INVALID_REQUEST, f"limit is from 1 to {LARGEST_PAGE}.")
    if decidable and state not in (None, State.PARKED):
        return Page(runs=())
    by_expiry = decidable or state is State.PARKED
    wanted = _filter(acting, decidable)
    found: list[Record] = []
    for scan in range(_MOST_SCANS):
        size = LARGEST_PAGE if scan else limit + 1
        runs = _scan(runtime, acting.principal.tenant, state, by_expiry, after, size)
        found += filter(wanted, runs)
        if len(found) > limit:
            after = _cursor(found[limit - 1], by_expiry)
            break
        after = _cursor(runs[-1], by_expiry) if len(runs) == size else None
        if after is None:
            break
    return Page(runs=tuple(view(acting, run) for run in found[:limit]), next=after)


def _filter(acting: Acting, decidable: bool) -> Callable[[Record], bool]:
    if decidable:
        return lambda run: quorum.may_decide(acting, run) and not quorum.has_voted(acting, run)
    if access.holds(acting, Scope.READ) or access.holds(acting, Scope.APPROVE):
        return lambda run: True
    return lambda run: access.owns(acting, run)


def _scan(
    runtime: Runtime,
    tenant: str,
    state: State | None,
    by_expiry: bool,
    after: str | None,
    size: int,
) -> list[Record]:
    expiry, _, id = (after or "").rpartition("_")
    if after and not (id.isalnum() and expiry.replace(".", "", 1).isdecimal() == by_expiry):
        raise SaysoError(Code.INVALID_REQUEST, "`after` must be the `next` of an earlier page.")
    if by_expiry:
        return runtime.store.queries.expiring(tenant, (float(expiry or 0), id), size)
    return runtime.store.queries.newest(tenant, [state] if state else list(State), id, size)


def _cursor(run: Record, by_expiry: bool) -> str:
    return f"{run.review.expires_at.timestamp()!r}_{run.id}" if by_expiry and run.review else run.id
