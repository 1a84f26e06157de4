"""The route of each operation. What is not in the path goes in a GET's query or a POST's body."""

ROUTES = {
    "me": ("GET", "/v1/me"),
    "submit": ("POST", "/v1/runs"),
    "get": ("GET", "/v1/runs/{run_id}"),
    "runs": ("GET", "/v1/runs"),
    "events": ("GET", "/v1/runs/{run_id}/events"),
    "decide": ("POST", "/v1/runs/{run_id}/decisions"),
    "cancel": ("POST", "/v1/runs/{run_id}/cancel"),
    "undo": ("POST", "/v1/runs/{run_id}/undo"),
    "retry": ("POST", "/v1/runs/{run_id}/retry"),
    "steer": ("POST", "/v1/runs/{run_id}/steer"),
    "settle": ("POST", "/v1/runs/{run_id}/effects/{effect_id}/settle"),
    "messages": ("GET", "/v1/conversations/{conversation}"),
    "forget": ("POST", "/v1/conversations/{conversation}/forget"),
    "halt": ("POST", "/v1/halt"),
    "restore": ("POST", "/v1/restore"),
    "inventory": ("GET", "/v1/inventory"),
    "plan": ("POST", "/v1/plans"),
    "get_plan": ("GET", "/v1/plans/{plan_id}"),
    "execute_plan": ("POST", "/v1/plans/{plan_id}/execute"),
    "review_plan": ("POST", "/v1/plans/{plan_id}/review"),
    "catalog": ("GET", "/v1/catalog"),
    "snapshot": ("GET", "/v1/snapshot"),
    "fleet": ("GET", "/v1/fleet"),
    "audit": ("GET", "/v1/audit"),
    "timeline": ("GET", "/v1/runs/{run_id}/timeline"),
    "grant": ("POST", "/v1/delegations"),
    "delegations": ("GET", "/v1/delegations"),
    "revoke": ("POST", "/v1/delegations/{delegation_id}/revoke"),
}

# Seconds for which the server may be silent, beyond the client's timeout.
SILENCES = {"events": 15, "halt": 20, "inventory": 20, "plan": 60}
