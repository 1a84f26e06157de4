"""What an approver is shown, and how they answer."""

import hashlib
from datetime import datetime
from typing import Literal, Self

from pydantic import Field, model_validator

from sayso_core import exact_json
from sayso_core.access.identity import Acting
from sayso_core.review.changes import Changes, ReviewedEffect, Row, Tally
from sayso_core.review.revisions import Edit, Revision
from sayso_core.review.rulings import By, Requirement, Verdict
from sayso_core.review.summary import Summary
from sayso_core.values import GivenJson, Input, JsonObject, Name, Value


class ReviewedAction(Value):
    id: str
    name: str
    arguments: JsonObject
    summary: str
    ruling: Verdict
    reason: str = ""
    previewed: bool = False
    divisible: bool = False  # If it is true, `only` may pick among the action's changes.
    effects: tuple[int, ...] = ()  # It asks for these of the review's effects, counted from 0.


class Approval(Value):
    name: str
    at: datetime
    reason: str = ""
    only: tuple[str, ...] | None = None


class Review(Value):
    run_id: str
    generation: int
    tenant: str
    requester: str
    intent: str | None = None
    reason: str = ""  # The requester gave this reason.
    explanation: str = ""
    expires_at: datetime
    quorum: int
    requirements: tuple[Requirement, ...]
    actions: tuple[ReviewedAction, ...]
    changes: Changes = ()
    summary: Summary | None = None  # A review has this if its changes are paged.
    rows: tuple[Row, ...] = ()
    tallies: tuple[Tally, ...] = ()
    effects: tuple[ReviewedEffect, ...] = ()
    differences: tuple[str, ...] = ()  # These say what differs from the run's previous review.
    revision: Revision | None = None
    edits: tuple[Edit, ...] = ()
    seal: str  # This HMAC covers what is not shown: fingerprints and redacted values.
    digest: str = ""
    approvals: tuple[Approval, ...] = ()

    def compute_digest(self) -> str:
        """Hash all that is displayed. Approvers call this, and never trust the `digest` field."""
        # Defaults are left out so that a field added later keeps older digests valid.
        shown = self.model_dump_json(exclude={"digest", "approvals"}, exclude_defaults=True)
        digest = hashlib.sha256(exact_json.canonical(shown)).hexdigest()
        # The digest of a paged review covers its changes through the summary's `rows_digest`.
        return f"v2:{digest}" if self.summary else digest


class RequirementProgress(Value):
    quorum: int
    by: By
    approvers: tuple[str, ...] = ()  # These people's approvals count toward it.


class Progress(Value):
    """How far an open review is from its quorum, and what the caller can do about it."""

    given: int  # Only approvals of the same rows add up, so this is the largest such group.
    needed: int  # This supposes that each approver who is missing holds one of the roles.
    requirements: tuple[RequirementProgress, ...]
    split: bool = False  # The approvers have chosen different rows.
    may_answer: bool = False
    may_edit: bool = False
    editing_costs_vote: bool = False  # After an edit the caller would not be one of the "others".


class Decision(Input):
    verdict: Literal["approve", "reject"]
    digest: str = Field(max_length=128)
    reason: str = Field(min_length=1, max_length=1000, pattern=r"\S")
    only: tuple[Name, ...] | None = Field(None, min_length=1)
    without: tuple[Name, ...] | None = None  # These actions, groups or changes are left out.
    edit: dict[Name, GivenJson] | None = Field(None, min_length=1)
    requester: Name | None = None
    conversation: Name | None = None

    @model_validator(mode="after")
    def _one_meaning(self) -> Self:
        if self.only and self.edit:
            raise ValueError("give `only` or `edit`, not both")
        if self.without and (self.edit or self.verdict == "reject"):
            raise ValueError("`without` goes with the verdict approve, and not with `edit`")
        if self.verdict == "reject" and (self.only or self.edit):
            raise ValueError("`only` and `edit` go with the verdict approve")
        return self


class Vote(Value):
    """A stored approval, with the voter, whose access is checked again at commit."""

    voter: Acting
    approval: Approval
