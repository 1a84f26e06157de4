"""What a caller's search may match. These are the rules of `access` and `quorum`, as terms."""

from sayso_core.access.identity import Acting, Scope
from sayso_core.search import terms
from sayso_core.search.matches import Match, Without, all_of, any_of
from sayso_core.search.terms import PRIVATE, PUBLIC, Mark, mark, word_term
from sayso_core.search.words import words_of
from sayso_policies import access


def owned_by(acting: Acting) -> Match:
    requested = mark(Mark.REQUESTER, acting.name)
    if not acting.for_another:
        return any_of(requested, mark(Mark.SUBMITTER, acting.name))
    if acting.conversation is None:
        return requested
    return all_of(requested, mark(Mark.CONVERSATION, acting.conversation))


def with_words(acting: Acting, text: str) -> list[Match]:
    """Each word must match. A private word matches only where the caller could read it anyway."""
    matches = []
    for word in dict.fromkeys(words_of(text)):
        private: Match = word_term(PRIVATE, word)
        if not access.sees_all_values(acting):
            private = all_of(private, owned_by(acting))
        matches.append(any_of(word_term(PUBLIC, word), private, *terms.id_terms(word)))
    return matches


def decidable_by(acting: Acting) -> Match | None:
    """Match the open reviews that wait for this caller. None means that there can be none."""
    principal, name = acting.principal, acting.name.casefold()
    if principal.is_agent:
        return None
    ways: list[Match] = []
    own = all_of(mark(Mark.DECIDER, "requester"), mark(Mark.REQUESTER, acting.name))
    if acting.conversation is not None:
        ways.append(all_of(own, mark(Mark.CONVERSATION, acting.conversation)))
    elif acting.for_another:
        ways.append(Without(own, mark(Mark.CONVERSATION)))
    else:
        ways.append(own)
    if access.holds(acting, Scope.APPROVE):
        ways.append(mark(Mark.DECIDER, "anyone"))
        ways.append(Without(mark(Mark.DECIDER, "others"), mark(Mark.AUTHOR, name)))
        ways += (mark(Mark.DECIDER_ROLE, role) for role in principal.roles)
    return Without(any_of(*ways), mark(Mark.VOTER, name))
