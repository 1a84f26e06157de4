"""What an action is handed besides its arguments."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn
from uuid import UUID, uuid5

from sayso_core.errors import Misconfigured
from sayso_core.state.runs import Selection
from sayso_core.values import JsonObject

if TYPE_CHECKING:
    from sqlalchemy.ext.asyncio import AsyncSession
    from sqlalchemy.orm import Session


class RequestedEffect(NamedTuple):
    action_id: str
    function: Callable[..., Any]
    arguments: JsonObject


@dataclass(frozen=True)
class OnCommit:
    """A framework's callback. It cannot be stored, so the worker that commits calls it."""

    callback: Callable[[], object]

    def __call__(self) -> None:
        self.callback()

    @property
    def name(self) -> str:
        function = getattr(self.callback, "func", self.callback)  # It may be a partial.
        name = getattr(function, "__qualname__", type(function).__qualname__)
        return name.replace(".<locals>", "")


def _no_database() -> NoReturn:
    raise Misconfigured("ctx.db is only open inside actions, look-ups and context functions.")


@dataclass(slots=True, kw_only=True)
class Context:
    run_id: str
    requester: str
    tenant: str
    now: datetime  # The time is the same in rehearsal and execution.
    agent: str | None = None
    conversation: str | None = None
    roles: tuple[str, ...] = ()
    selection: Selection | None = None
    # Facts last for the conversation. The model cannot set them.
    facts: JsonObject = field(default_factory=dict)
    rehearsing: bool = False

    # The rest is how Sayso's own parts talk to each other.
    seed: UUID = field(repr=False)
    open_db: Callable[[], "Session"] = field(default=_no_database, repr=False)
    open_async_db: Callable[[], "AsyncSession"] = field(default=_no_database, repr=False)
    action_id: str = field(default="", repr=False)
    # This is the inverse of the run that is being undone.
    inverse: Any = field(default=None, repr=False)
    # These values are kept out of logs and errors.
    secrets: set[str] = field(default_factory=set, repr=False)
    # These were read under a hidden column's name, perhaps from another table. They are removed
    # only from errors.
    possible_secrets: set[str] = field(default_factory=set, repr=False)
    effects: list[RequestedEffect] = field(default_factory=list, repr=False)
    # This holds the text of each value that the pass picked anew, with the name of its table.
    generated: dict[str, str] = field(default_factory=dict, repr=False)
    # Long work calls this with how many rows are done, and how many there are.
    report: Callable[[int, int], None] = field(default=lambda done, total: None, repr=False)
    _drawn: dict[str, int] = field(default_factory=dict, repr=False)

    @property
    def db(self) -> "Session":
        """The batch's transaction. `commit()` on it only flushes."""
        return self.open_db()

    @property
    def async_db(self) -> "AsyncSession":
        """`db`, for an `async def` action to await. The two hold the same objects."""
        return self.open_async_db()

    def uuid(self) -> UUID:
        """Return a new UUID that is the same in rehearsal and execution."""
        count = self._drawn[self.action_id] = self._drawn.get(self.action_id, 0) + 1
        return uuid5(self.seed, f"{self.action_id}:{count}")

    def after_commit(self, effect: Callable[..., Any], /, **arguments: Any) -> None:
        """Call `effect(**arguments)` once the batch has committed, and never if it does not."""
        self.effects.append(RequestedEffect(self.action_id, effect, arguments))
