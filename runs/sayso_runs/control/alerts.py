"""What keeps requests from going through just now: a kill switch, or a stage with no worker."""

from sayso_core.access.identity import Acting, Scope
from sayso_core.oversight.overview import Alerts
from sayso_policies import access
from sayso_runs.control.fleet import live_workers
from sayso_runs.runtime import Runtime

_OVERSEERS = (Scope.READ, Scope.APPROVE, Scope.AUDIT, Scope.REVOKE, Scope.RESTORE)


def alerts(runtime: Runtime, acting: Acting) -> Alerts:
    """Someone who can only submit hears just of the halts that could stop their own requests."""
    principal = acting.principal
    halts = runtime.store.halts.active(principal.tenant)
    if not any(access.holds(acting, scope) for scope in _OVERSEERS):
        covering = {None, principal.name, *principal.delegated_by, *runtime.agents.named}
        halts = tuple(halt for halt in halts if halt.agent in covering)
    workers = live_workers(runtime)
    return Alerts(
        halts=halts,
        redis_down=workers is None,
        unstaffed=tuple(stage for stage, count in (workers or {}).items() if not count),
    )
