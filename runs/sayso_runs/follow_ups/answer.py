"""Answering a run's question. The answer is a new run that stays linked to the first request."""

from sayso_core.access.identity import Acting, Scope
from sayso_core.actions.choices import Choice
from sayso_core.errors import Code, SaysoError
from sayso_core.inputs import Answering
from sayso_core.state.payloads import Proposed
from sayso_core.state.records import Record
from sayso_core.state.runs import Result
from sayso_policies import access
from sayso_runs import conversations
from sayso_runs.follow_ups.links import link_to
from sayso_runs.runtime import Runtime
from sayso_runs.submit import Draft, draft


def answer(
    runtime: Runtime, acting: Acting, run_id: str, given: Answering, key: str | None
) -> Draft:
    access.require(acting, Scope.SUBMIT)
    run = access.in_reach(acting, runtime.store.queries.one(run_id))
    if run.requester != acting.name:
        raise SaysoError(Code.FORBIDDEN, "Only the person who asked can answer the question.")
    result = run.outcome.result or Result()
    if not result.question or run.outcome.erased:
        raise SaysoError(Code.CONFLICT, "The run has no question to answer.")
    link, intent, actions = link_to(run, "answer"), given.text, None
    if given.choice is not None:
        choice = _chosen(result, given.choice)
        actions = choice.actions
        intent = choice.intent or " → ".join(filter(None, (link.first.intent, choice.label)))
    submission = run.request.submission.model_copy(
        update={
            "intent": intent,
            "actions": actions,
            "conversation": run.conversation or _begin_conversation(runtime, run),
            "supersedes": None,
            "follows": None,
        }
    )
    new, key = draft(runtime, acting, submission, key, link=link)
    if actions is not None:
        # The agents that shaped the batch still answer for it, to policy and to the kill switch.
        new = new.with_work(proposed=Proposed(children=run.work.proposed.children))
    return Draft(new, key)


def _chosen(result: Result, number: int) -> Choice:
    if number <= len(result.choices):
        return result.choices[number - 1]
    offered = f"has {len(result.choices)} choices" if result.choices else "has no choices"
    raise SaysoError(Code.INVALID_REQUEST, f"choice: the question {offered}. Or answer in `text`.")


def _begin_conversation(runtime: Runtime, run: Record) -> str:
    """A typed answer means something only beside its question, which a conversation remembers."""
    conversations.begin_with(runtime, run, run.id)
    return run.id
