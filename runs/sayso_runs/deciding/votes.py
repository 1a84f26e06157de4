"""Votes that no longer count."""

from collections.abc import Iterable

from sayso_core.state.records import Record
from sayso_core.state.runs import State
from sayso_storage.record.store import Store


def without_revoked_votes(store: Store, runs: Iterable[Record]) -> list[Record]:
    """Drop each parked run's votes whose token is revoked or has expired.

    The commit checks this again. Doing it here too keeps a review from showing such a vote, and
    from being approved on it only to go stale. It costs a query only if there are votes.
    """
    runs = list(runs)
    votes = (vote for run in runs if run.state is State.PARKED for vote in run.outcome.votes)
    if not (ids := {id for vote in votes if (id := vote.voter.principal.token_id)}):
        return runs
    revoked = {id for id, token in store.tokens.load(ids).items() if not token.valid}

    def cleaned(run: Record) -> Record:
        kept = tuple(v for v in run.outcome.votes if v.voter.principal.token_id not in revoked)
        is_affected = run.state is State.PARKED and kept != run.outcome.votes
        return run.with_outcome(votes=kept) if is_affected else run

    return list(map(cleaned, runs))
