"""Letting a blocking client's caller read paged changes as if they were a plain list."""

import hashlib
from collections.abc import Iterator
from functools import partial
from typing import Any

from pydantic import BaseModel

from sayso_core.errors import Code, SaysoError
from sayso_core.review.changes import Change
from sayso_core.review.paged import Paged
from sayso_core.state.runs import Page, Run

_PAGE = 1000


def reading_pages(answer: Any, client: Any, asked: BaseModel | None) -> Any:
    """Return the answer with each run's paged changes tied to the client that can fetch them."""
    if isinstance(answer, Page):
        runs = tuple(reading_pages(run, client, asked) for run in answer.runs)
        return answer.model_copy(update={"runs": runs})
    if not isinstance(run := answer, Run):
        return answer

    def tied(holder: Any, of: str, generation: int) -> Any:
        acting = {name: getattr(asked, name, None) for name in ("requester", "conversation")}
        fetch = partial(client.changes, run.id, of=of, limit=_PAGE, **acting)
        digest = None if run.erased else holder.summary.rows_digest
        changes = Paged(len(holder.changes), partial(_each, fetch, generation, digest))
        return holder.model_copy(update={"changes": changes})

    if (review := run.review) and review.summary:
        run = run.model_copy(update={"review": tied(review, "review", review.generation)})
    if (result := run.result) and result.receipt and result.receipt.summary:
        result = result.model_copy(update={"receipt": tied(result.receipt, "receipt", 0)})
        run = run.model_copy(update={"result": result})
    return run


def _each(fetch: Any, generation: int, expected: str | None) -> Iterator[Change]:
    """The first cursor names the review, so the changes of a later one are never given."""
    after: str | None = f"{generation}-0"
    digest = hashlib.sha256()
    while after:
        page = fetch(after=after)
        for change in page.changes:
            digest.update(change.model_dump_json(exclude_defaults=True).encode() + b"\n")
            yield change
        after = page.next
    if expected not in (None, digest.hexdigest()):
        raise SaysoError(Code.WRONG_DIGEST, "The changes are not those that the summary covers.")
