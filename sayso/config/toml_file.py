"""sayso.toml: an app without code."""

import re
import tomllib
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, ValidationError, model_validator

from sayso.app import App
from sayso.config.agents import AgentConfig
from sayso.config.providers import ProviderConfig
from sayso.server.oidc import Oidc
from sayso_core.actions.database_options import DatabaseOptions
from sayso_core.actions.declarations import Declaration, Origin
from sayso_core.actions.tables import TableOptions
from sayso_core.errors import Misconfigured
from sayso_core.limits import Limits
from sayso_core.oversight.notifications import Notification
from sayso_core.review.rulings import Ruling, confirm
from sayso_core.values import Input, Name, Seconds, problems
from sayso_policies.budgets import Budget
from sayso_policies.rules import Rule

_HEADER = re.compile(r"""^\[[\w.\[\]"' -]+\][ \t]*(#.*)?$""", re.MULTILINE)
_DECLARED: dict[str, Literal["write", "read"]] = {"actions": "write", "lookups": "read"}


class DefaultConfirm(Input):
    """The review that a write gets when no rule speaks."""

    quorum: int = 1
    by: str | tuple[str, ...] = "anyone"
    expires: Seconds = confirm().expires

    @model_validator(mode="after")
    def _possible(self) -> Self:
        self.build()
        return self

    def build(self) -> Ruling:
        return confirm(quorum=self.quorum, by=self.by, expires=self.expires)


class Config(Input):
    provider: ProviderConfig = Field(default_factory=ProviderConfig)
    database: DatabaseOptions = Field(default_factory=DatabaseOptions)
    tables: dict[str, TableOptions] = Field(default_factory=dict)
    # These two are validated one by one, so that an error can name its line.
    actions: dict[str, dict[str, Any]] = Field(default_factory=dict)
    lookups: dict[str, dict[str, Any]] = Field(default_factory=dict)
    agents: dict[Name, AgentConfig] = Field(default_factory=dict)
    default_confirm: DefaultConfirm = Field(default_factory=DefaultConfirm)
    rules: tuple[Rule, ...] = ()
    budgets: tuple[Budget, ...] = ()
    notifications: tuple[Notification, ...] = ()
    oidc: Oidc | None = None
    limits: Limits = Field(default_factory=Limits)


def from_toml(path: str | Path, **options: Any) -> App:
    """Return the file's app, which code can add to. `options` are App's, and win over the file."""
    config, text = _read(Path(path))
    from_file: dict[str, Any] = {
        "provider": config.provider.build(),
        "index": config.provider.index(),
        "transcriber": config.provider.transcriber(),
        "default_confirm": config.default_confirm.build(),
        "database": config.database,
        "budgets": config.budgets,
        "notifications": config.notifications,
        "oidc": config.oidc,
        "limits": config.limits,
    }
    app = App(**from_file | options)
    for name, table in config.tables.items():
        app.expose(name, **dict(table))
    for section, kind in _DECLARED.items():
        for name, given in getattr(config, section).items():
            origin = _origin(str(path), text, section, name)
            app.contributions.declarations.append(Declaration.checked(name, kind, given, origin))
    for name, agent in config.agents.items():
        app.agent(agent.build(name))
    for rule in config.rules:
        app.policy(rule)
    return app


def _origin(file: str, text: str, section: str, name: str) -> Origin:
    """Find where a declaration starts, since tomllib keeps no line numbers."""
    key = rf"""["']?{re.escape(name)}["']?[ \t]*"""
    as_header = re.search(rf"^[ \t]*\[[ \t]*{section}[ \t]*\.[ \t]*{key}[].]", text, re.MULTILINE)
    found = as_header or re.search(rf"^[ \t]*({section}\.)?{key}[=.]", text, re.MULTILINE)
    start = found.start() if found else 0
    headers = _HEADER.finditer(text, start + 1)
    end = next((each.start() for each in headers if name not in each[0]), None)
    return Origin(file, text.count("\n", 0, start) + 1, text[start:end])


def _read(path: Path) -> tuple[Config, str]:
    try:
        text = path.read_text("utf-8-sig")
        return Config.model_validate(tomllib.loads(text)), text
    except FileNotFoundError:
        raise Misconfigured(
            f"There is no {path}. Write one with `sayso init`, or set SAYSO_APP."
        ) from None
    except OSError as error:
        raise Misconfigured(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise Misconfigured(f"{path} is not UTF-8. Save it again as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise Misconfigured(f"{path} is not valid TOML: {error}.") from None
    except ValidationError as error:
        raise Misconfigured(f"{path}: {problems(error)}") from None
