"""Approving part of a review."""

from collections.abc import Collection, Sequence

from sayso_core.errors import Code, SaysoError
from sayso_core.review.changes import Change, Preview, paged_changes
from sayso_core.review.paged import Paged, Pages, items_of, lines_of, page_of
from sayso_core.review.reviews import Review


def normalise(review: Review, only: Collection[str] | None) -> tuple[str, ...] | None:
    """Spell a choice one way, so that equal choices agree. None is the whole batch."""
    if only is None:
        return None
    chosen = set(only)
    if unknown := chosen - {
        item.id for items in (review.actions, review.changes) for item in items
    }:
        raise refusal(f"{min(unknown)!r} is not an action or change of this review")
    causes = {change.id: change.cause for change in review.changes}
    picked: list[str] = []
    for action in review.actions:
        changes = [change.id for change in review.changes if change.action == action.id]
        roots = {id: _root(id, causes) for id in changes}
        if action.id in chosen:
            picked.append(action.id)
            continue
        if stray := [id for id in changes if id in chosen and roots[id] not in chosen]:
            raise refusal(f"{stray[0]} only happens together with {roots[stray[0]]}")
        kept = [id for id in changes if roots[id] in chosen]
        if kept and kept == changes:
            picked.append(action.id)
        elif kept and not action.divisible:
            raise refusal(f"{action.name} cannot be split, so choose all its changes or none")
        else:
            picked += kept
    return None if picked == [action.id for action in review.actions] else tuple(picked)


def excluding(
    review: Review, only: Collection[str] | None, without: Collection[str] | None
) -> Collection[str] | None:
    """Turn a choice that names what to leave out into one that names what to keep."""
    if not without:
        return only
    causes = {change.id: change.cause for change in review.changes}
    actions, unwanted = {action.id for action in review.actions}, set(without)
    if unknown := unwanted - actions - causes.keys():
        raise refusal(f"{min(unknown)!r} is not an action or change of this review")
    if stray := [id for id in unwanted - actions if _root(id, causes) not in unwanted]:
        raise refusal(f"{min(stray)} only happens together with {_root(min(stray), causes)}")
    wanted = set(actions if only is None else only)
    split = {change.action for change in review.changes if change.id in unwanted}
    wanted |= {change.id for change in review.changes if change.action in wanted & split}
    for change in review.changes:
        if change.action in unwanted or _root(change.id, causes) in unwanted:
            wanted.discard(change.id)
    if not (kept := wanted - split - unwanted):
        raise refusal("nothing is left to approve, so reject the review instead")
    return kept


def left_out(review: Review, only: Collection[str] | None) -> tuple[str, ...]:
    """Return the ids of the actions and changes that a normalised choice drops."""
    if only is None:
        return ()
    changes = [c for c in review.changes if c.id not in only and c.action not in only]
    kept = {*only, *(change.action for change in review.changes if change.id in only)}
    actions = [action.id for action in review.actions if action.id not in kept]
    return (*actions, *(change.id for change in changes))


def carried_over(review: Review) -> list[str]:
    """If the last approval left something out, a choice that omits it again, and any new row."""
    if review.summary:
        skipped_groups = [g.id for g in review.summary.groups if g.left_out and not g.follows]
        everything = [action.id for action in review.actions] if skipped_groups else []
        return [*everything, *(f"-{id}" for id in skipped_groups)]
    if not (review.revision and review.revision.left_out):
        return []
    skipped = {*review.revision.left_out, *review.revision.added}
    kept = []
    for action in review.actions:
        roots = [c.id for c in review.changes if c.action == action.id and not c.cause]
        parts = roots if action.divisible and roots else [action.id]
        kept += [id for id in parts if skipped.isdisjoint((id, action.id))]
    return kept


def describe_left_out(review: Review, only: Collection[str] | None) -> list[str]:
    """Return the same in words: a row by its table and key, and any other action by its name."""
    if review.summary:
        return _describe_paged(review, only or ())
    dropped = set(left_out(review, only))
    described = []
    for action in review.actions:
        roots = [c for c in review.changes if c.action == action.id and not c.cause]
        if action.divisible and roots:
            described += [
                f"{change.table} {', '.join(map(str, change.key.values()))}"
                for change in roots
                if change.id in dropped
            ]
        elif action.id in dropped:
            described.append(action.name.replace("_", " "))
    return described


def _describe_paged(review: Review, only: Collection[str]) -> list[str]:
    """Without the stored rows, it is known only how many of them a normalised choice drops."""
    groups = review.summary.groups if review.summary else ()
    known = {each.id for each in review.actions} | {each.id for each in groups}
    dropped = [g for g in groups if not (g.follows or g.id in only or g.action in only)]
    rows = sum(group.count for group in dropped)
    rows += sum(1 if id.startswith("-") else -1 for id in only if id not in known)
    rowless = (a for a in review.actions if all(group.action != a.id for group in groups))
    actions = [action.name.replace("_", " ") for action in rowless if action.id not in only]
    return [f"{rows:,} of the rows"] * bool(rows) + actions


def narrow(preview: Preview, only: Collection[str]) -> tuple[Preview, set[str]]:
    """Return the chosen part of a preview, and the ids of the actions that remain."""
    actions = set(only)
    changes: Sequence[Change]
    if isinstance(preview.changes, Paged):
        changes = _narrow_pages(preview.changes, actions)
    else:
        changes = tuple(c for c in preview.changes if c.id in only or c.action in only)
        actions.update(change.action for change in changes)
    tallies = tuple(tally for tally in preview.tallies if tally.action in actions)
    effects = tuple(effect for effect in preview.effects if effect.action in actions)
    return Preview(changes=changes, tallies=tallies, effects=effects), actions


def _narrow_pages(changes: Paged[Change], chosen: set[str]) -> Paged[Change]:
    """`chosen` gains the changes that follow from it, and their actions. A cause comes first."""
    pages, count, actions = Pages(), 0, set()
    for page in changes.pages:
        kept = []
        for line, item in zip(lines_of(page), items_of(page), strict=True):
            if not chosen.isdisjoint((item["id"], item["action"], item.get("cause"))):
                chosen.add(item["id"])
                actions.add(item["action"])
                kept.append(line)
        pages.append(page_of(kept))
        count += len(kept)
    chosen |= actions
    return paged_changes(count, pages)


def _root(id: str, causes: dict[str, str | None]) -> str:
    while cause := causes[id]:
        id = cause
    return id


def refusal(why: str) -> SaysoError:
    return SaysoError(Code.INVALID_REQUEST, f"only: {why}.")
