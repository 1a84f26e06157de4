"""What a policy sees, and what it may answer."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, Literal

from sayso_core.review.changes import Change, Preview, ReviewedEffect, Tally, changes_by
from sayso_core.values import Value, seconds

By = Literal["anyone", "others", "requester"] | tuple[str, ...]
Verdict = Literal["allow", "confirm", "deny"]

LONGEST_WAIT = 366 * 86400


@dataclass(frozen=True, slots=True)
class Ruling:
    verdict: Verdict
    reason: str = ""
    quorum: int = 1
    by: By = "anyone"
    expires: float = 600

    @property
    def requirement(self) -> "Requirement":
        return Requirement(quorum=self.quorum, by=self.by)


class Requirement(Value):
    """Whose approval a review needs."""

    quorum: int
    by: By


def allow() -> Ruling:
    """Commit without a review, unless another ruling on the batch asks for one."""
    return Ruling("allow")


def deny(reason: str) -> Ruling:
    """Fail the whole batch. The requester reads the reason."""
    return Ruling("deny", reason)


def confirm(
    *,
    quorum: int = 1,
    by: str | Sequence[str] = "anyone",
    expires: str | float | timedelta = "10m",
    reason: str = "",
) -> Ruling:
    """Park the batch until `quorum` people approve: anyone, others, the requester, or roles."""
    who: Any = by if isinstance(by, str) else tuple(by)
    if not who or (isinstance(who, str) and who not in ("anyone", "others", "requester")):
        raise ValueError(f'by is "anyone", "others", "requester" or a list of roles, not {by!r}')
    if quorum < 1 or (who == "requester" and quorum > 1):
        raise ValueError(f"a quorum of {quorum} by {by} can never be met")
    if (wait := seconds(expires)) > LONGEST_WAIT:
        raise ValueError("expires is a year at most")
    return Ruling("confirm", reason, quorum, who, wait)


class Reputation(Value):
    """How an agent's past proposals of one action fared, with recent ones counting more."""

    score: float = 0.5
    confidence: float = 0.0


@dataclass(slots=True, kw_only=True)
class Step:
    """One action of a batch, as a policy sees it."""

    id: str
    name: str
    arguments: Mapping[str, Any]
    requester: str
    tenant: str
    aliases: tuple[str, ...] = ()
    run_id: str = ""
    agent: str | None = None
    roles: tuple[str, ...] = ()
    facts: Mapping[str, Any] = field(default_factory=dict)
    writes: bool = True
    previewed: bool = False
    # Each of these costs a trip to the database, so it is fetched only if a policy reads it.
    rehearse: Callable[[], Preview] = field(default=Preview, repr=False)
    look_up_reputation: Callable[[str], Reputation] = field(
        default=lambda _: Reputation(), repr=False
    )
    before_rehearsal: Callable[[], None] | None = field(default=None, repr=False)
    effects_read: bool = field(default=False, repr=False)

    def _preview(self) -> Preview:
        self.effects_read = True
        if not self.previewed:
            return Preview()
        if self.before_rehearsal:
            self.before_rehearsal()
        return self.rehearse()

    @property
    def changes(self) -> Sequence[Change]:
        """Return each row that this action would change. With no preview there are none."""
        return changes_by(self.id, self._preview().changes)

    @property
    def tallies(self) -> list[Tally]:
        return [tally for tally in self._preview().tallies if tally.action == self.id]

    @property
    def effects(self) -> list[ReviewedEffect]:
        """What this action would have called after the commit, with the real arguments."""
        return [effect for effect in self._preview().effects if effect.action == self.id]

    @property
    def row_count(self) -> int:
        """Count all the rows written, including those that show only as counts."""
        return len(self.changes) + sum(tally.count for tally in self.tallies)

    @property
    def reputation(self) -> Reputation:
        return self.look_up_reputation(self.name)


Policy = Callable[[Step], Ruling | None]
