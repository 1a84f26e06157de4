"""What an app contributes: actions, tables, policies and the rest, alone or as a bundle."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from importlib import import_module
from typing import Any, TypeVar, overload

from pydantic import ValidationError

from sayso_changes.capture.sessions import Framework
from sayso_core.actions.catalog import Action, Kind
from sayso_core.actions.context import Context
from sayso_core.actions.declarations import Declaration, Origin
from sayso_core.actions.orms import mapped_class, scope_for
from sayso_core.actions.signatures import action_from
from sayso_core.actions.tables import Exposure, Operation, TableOptions
from sayso_core.errors import Misconfigured
from sayso_core.models.agents import Agent, Guardrail
from sayso_core.oversight.control import Source
from sayso_core.review.rulings import Policy
from sayso_core.values import problems
from sayso_runs.runtime import DeclaredEffect

Function = TypeVar("Function", bound=Callable[..., Any])
AnyPolicy = TypeVar("AnyPolicy", bound=Policy)


@dataclass
class Contributions:
    actions: list[Action] = field(default_factory=list)
    declarations: list[Declaration] = field(default_factory=list)
    exposures: list[Exposure] = field(default_factory=list)
    policies: list[Policy] = field(default_factory=list)
    contexts: list[Callable[[Context], Any]] = field(default_factory=list)
    hooks: list[Action] = field(default_factory=list)
    frameworks: list[Framework] = field(default_factory=list)
    effects: list[DeclaredEffect] = field(default_factory=list)
    sources: list[tuple[str, Source]] = field(default_factory=list)
    agents: list[Agent] = field(default_factory=list)
    input_guardrails: list[Guardrail] = field(default_factory=list)
    output_guardrails: list[Guardrail] = field(default_factory=list)


def _learn_django_models() -> None:
    """A feature may name Django's models before anything has imported sayso.django."""
    if "django.db.models" in sys.modules:
        import_module("sayso.django")


def _caller() -> Origin:
    """Return where the app's code called the method that calls this."""
    frame = sys._getframe(2)
    return Origin(frame.f_code.co_filename, frame.f_lineno)


class _Registrar:
    """A decorator that works bare, or with options."""

    def __init__(self, register: Callable[..., None]) -> None:
        self._register = register

    @overload
    def __call__(self, function: Function, /, **options: Any) -> Function: ...
    @overload
    def __call__(self, /, **options: Any) -> Callable[[Function], Function]: ...
    def __call__(self, function: Any = None, /, **options: Any) -> Any:
        if function is None:
            return lambda function: self(function, **options)
        self._register(function, **options)
        return function


class Feature:
    """A bundle for `app.include`. An App is one too."""

    def __init__(self, name: str = "") -> None:
        self.name = name
        self.contributions = Contributions()

    def _adding(self) -> Contributions:
        return self.contributions

    def _registrar(self, kind: Kind) -> _Registrar:
        def register(function: Callable[..., Any], **options: Any) -> None:
            _learn_django_models()
            self._adding().actions.append(action_from(function, kind=kind, **options))

        return _Registrar(register)

    @property
    def action(self) -> _Registrar:
        """A function that writes. Options: preview, name, aliases, summary and version."""
        return self._registrar("write")

    @property
    def lookup(self) -> _Registrar:
        """A function that only reads. What it returns goes to the model and the requester."""
        return self._registrar("read")

    def sql_action(self, name: str, /, **options: Any) -> None:
        """An action that is only SQL. The options are those of [actions.NAME] in sayso.toml."""
        self._adding().declarations.append(Declaration.checked(name, "write", options, _caller()))

    def sql_lookup(self, name: str, /, **options: Any) -> None:
        """A look-up that is one query. The options are those of [lookups.NAME] in sayso.toml."""
        self._adding().declarations.append(Declaration.checked(name, "read", options, _caller()))

    @property
    def command(self) -> _Registrar:
        """Never run here: it comes back in the result, for the calling app to perform."""
        return self._registrar("command")

    @property
    def effect(self) -> _Registrar:
        """A function for `ctx.after_commit`. Only an `idempotent` one is retried when in doubt."""

        def register(function: Callable[..., Any], *, idempotent: bool = False) -> None:
            self._adding().effects.append(DeclaredEffect(function, idempotent))

        return _Registrar(register)

    def policy(self, policy: AnyPolicy) -> AnyPolicy:
        """A function from a Step to a ruling, or to None if it has no opinion."""
        self._adding().policies.append(policy)
        return policy

    def context(self, function: Function) -> Function:
        """A function of `ctx` whose result the model is told with each intent."""
        self._adding().contexts.append(function)
        return function

    def on_transaction(self, function: Function) -> Function:
        """A function of `ctx` that prepares each transaction on the app's rows."""
        hook = action_from(function, kind="read")
        if hook.parameters.get("required"):
            raise Misconfigured(f"The on_transaction function {hook.name} must take only `ctx`.")
        self._adding().hooks.append(hook)
        return function

    def framework(self, framework: Framework) -> None:
        """Have another ORM work inside batches. `sayso.django.install` calls this."""
        self._adding().frameworks.append(framework)

    def input_guardrail(self, function: Function) -> Function:
        """A function of `ctx` and the intent. It raises Refuse, or may return other text."""
        self._adding().input_guardrails.append(function)
        return function

    def output_guardrail(self, function: Function) -> Function:
        """The same for what the model says."""
        self._adding().output_guardrails.append(function)
        return function

    def source(self, name: str, source: Source) -> None:
        """Something to list in the inventory, and to clean up on a halt."""
        self._adding().sources.append((name, source))

    def agent(self, agent: Agent) -> Agent:
        self._adding().agents.append(agent)
        return agent

    def expose(
        self,
        table: Any,
        *,
        operations: Sequence[Operation] = ("find",),
        rows: Callable[..., Any] | None = None,
        **options: Any,
    ) -> None:
        """Give a model, Table or table name its actions, its row scope and its limits.

        The other options are those of a table in sayso.toml, such as columns and tenant_column.
        """
        try:
            valid = TableOptions.model_validate({"operations": operations, **options})
        except ValidationError as error:
            name = getattr(table, "__name__", table)
            raise Misconfigured(f"expose({name}): {problems(error)}") from None
        _learn_django_models()
        scope = rows and scope_for(table, rows)
        self._adding().exposures.append(Exposure(mapped_class(table), valid, scope))

    def include(self, feature: "Feature") -> None:
        for part in fields(Contributions):
            getattr(self._adding(), part.name).extend(getattr(feature.contributions, part.name))
