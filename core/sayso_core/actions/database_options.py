"""`[database]`: how Sayso treats the app's database as a whole."""

import json
import re
from typing import Any

from pydantic import Field, field_validator

from sayso_core.values import Input, did_you_mean

_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_JSON = re.compile(r'\s*[{\[]\s*"')
_JSON_TEXT = re.compile(r'"(?:[^"\\]|\\.)*"')
_PLACEHOLDERS = ("tenant", "requester")
_NOT_SETTABLE = {
    "role": "use `role`, beside `settings`",
    "session_authorization": "use `role`, beside `settings`",
    "search_path": "Sayso reads the tables' structure once for all tenants, so put it in the URL",
    "datestyle": "Sayso sets it",
    "extra_float_digits": "Sayso sets it",
    "transaction_read_only": "Sayso sets it",
}


class DatabaseOptions(Input):
    """`[database]` in sayso.toml, or `App(database=...)`."""

    unwatched: tuple[str, ...] = ()  # These tables get no trigger, and are compared by count.
    # These two are set in each transaction that reads or writes the app's rows.
    settings: dict[str, str] = Field(default_factory=dict)
    role: str | None = None

    @field_validator("settings", mode="before")
    @classmethod
    def _join_dotted_names(cls, given: Any) -> Any:
        """TOML reads `app.tenant_id` without quotes as a table inside a table."""
        return _flat(given) if isinstance(given, dict) else given

    @field_validator("settings")
    @classmethod
    def _check_settings(cls, settings: dict[str, str]) -> dict[str, str]:
        for name, template in settings.items():
            why = "Sayso sets it" if name.startswith("sayso.") else _NOT_SETTABLE.get(name)
            if why:
                raise ValueError(f"{name} cannot be set here: {why}")
            for found in _PLACEHOLDER.findall(template):
                if found not in _PLACEHOLDERS:
                    hint = did_you_mean(found, _PLACEHOLDERS)
                    raise ValueError(
                        f"{name} may hold {{tenant}} and {{requester}}, but not {{{found}}}.{hint}"
                    )
            if _JSON.match(template) and _PLACEHOLDER.search(_JSON_TEXT.sub("", template)):
                raise ValueError(f"{name} is JSON, so each placeholder in it must be in quotes")
        return settings

    @field_validator("role")
    @classmethod
    def _check_role(cls, role: str | None) -> str | None:
        if role is not None and (role in ("", "none") or _PLACEHOLDER.search(role)):
            raise ValueError("must name one role. Choose among several in @app.on_transaction")
        return role

    def settings_for(self, tenant: str, requester: str) -> dict[str, str]:
        values = {"tenant": tenant, "requester": requester}
        return {name: _filled(template, values) for name, template in self.settings.items()}

    @property
    def naming_who_asks(self) -> set[str]:
        """The settings whose value differs between tenants or requesters."""
        own = {name for name, template in self.settings.items() if _PLACEHOLDER.search(template)}
        return own | {"sayso.requester"}


def _flat(table: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """PostgreSQL ignores letter case in the names of settings."""
    found: dict[str, Any] = {}
    for key, value in table.items():
        name = f"{prefix}{key}".lower()
        found |= _flat(value, f"{name}.") if isinstance(value, dict) else {name: value}
    return found


def _filled(template: str, values: dict[str, str]) -> str:
    """Inside JSON, such as a token's claims, a name is escaped so that it cannot add a claim."""
    if not _JSON.match(template):
        return _PLACEHOLDER.sub(lambda match: values[match[1]], template)
    return _PLACEHOLDER.sub(lambda match: json.dumps(values[match[1]])[1:-1], template)
