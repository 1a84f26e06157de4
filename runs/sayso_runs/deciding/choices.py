"""Reading an approver's choice of actions, groups and changes, whatever the review's size."""

from typing import NamedTuple

from sayso_core.review import subsets
from sayso_core.review.paged_subsets import PagedChoice
from sayso_core.review.reviews import Decision, Review
from sayso_storage.record.store import Store


class Chosen(NamedTuple):
    only: tuple[str, ...] | None  # None is the whole batch.
    left_out: list[str] | None  # This says in words what was not chosen.


def chosen_in(store: Store, review: Review, decision: Decision) -> Chosen:
    if decision.only is None and not decision.without:
        return Chosen(None, None)
    if review.summary:
        choice = paged_choice(store, review)
        only = choice.normalise(decision.only, decision.without or ())
        return Chosen(only, choice.describe_left_out(only) if only else None)
    only = subsets.normalise(review, subsets.excluding(review, decision.only, decision.without))
    return Chosen(only, subsets.describe_left_out(review, only) if only else None)


def paged_choice(store: Store, review: Review) -> PagedChoice:
    return PagedChoice(review, store.changes.groups(review.run_id, review.generation))
