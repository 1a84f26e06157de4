"""From every policy's opinion on every action to one judgement of the batch."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sayso_core.errors import Code, SaysoError
from sayso_core.review.rulings import Policy, Requirement, Ruling, Step, allow, deny
from sayso_core.text.logs import describe

log = logging.getLogger("sayso")


class Interrupted(BaseException):
    """This carries a rehearsal's error out past the `except` of the policy that asked for it."""

    def __init__(self, error: Exception) -> None:
        self.error = error


@dataclass(frozen=True, slots=True)
class Judgement:
    rulings: dict[str, Ruling]  # The keys are action ids.
    requirements: tuple[Requirement, ...]  # There are none when nobody needs to approve.
    expires: float | None


def judge(
    steps: Sequence[Step],
    policies: Sequence[Policy],
    default: Ruling,
    restricting: Sequence[Step] = (),
) -> Judgement:
    """Raise if anything is denied.

    An action may be several steps, one for each agent behind it, and the strictest ruling holds.
    A step in `restricting` needs no `allow`: only what is said against it counts.
    """
    # A batch that is denied on its arguments must never run, so policies that want a rehearsal
    # wait until every other one has spoken.
    opinions: list[tuple[Step, list[Ruling]]] = [(step, []) for step in steps]
    opinions += [(step, [allow()]) for step in restricting]
    questions = [(step, policy, heard) for step, heard in opinions for policy in policies]
    list(_consult(list(_consult(questions, rehearse=False)), rehearse=True))

    asked: dict[str, list[Ruling]] = {step.id: [] for step in steps}
    for step, heard in opinions:
        asked[step.id] += [r for r in heard or [default] if r.verdict == "confirm" and step.writes]
    rulings = {id: max(each, key=_weight) if each else allow() for id, each in asked.items()}
    confirms = [ruling for each in asked.values() for ruling in each]
    needs = dict.fromkeys((ruling.quorum, ruling.by) for ruling in confirms)
    return Judgement(
        rulings,
        tuple(Requirement(quorum=quorum, by=by) for quorum, by in needs),
        min((ruling.expires for ruling in confirms), default=None),
    )


def _weight(ruling: Ruling) -> tuple[int, bool]:
    return ruling.quorum, bool(ruling.reason)


class _Postpone(BaseException):
    pass


def _postpone() -> None:
    raise _Postpone


_Question = tuple[Step, Policy, list[Ruling]]  # The list collects the rulings on the step.


def _consult(questions: Sequence[_Question], *, rehearse: bool) -> Iterator[_Question]:
    """Ask the policies, and yield the questions that have to wait for a rehearsal."""
    for step, policy, heard in questions:
        step.before_rehearsal = None if rehearse else _postpone
        try:
            ruling = _ask(policy, step)
        except _Postpone:
            yield step, policy, heard
            continue
        if ruling is None:
            continue
        if ruling.verdict == "deny":
            raise SaysoError(Code.DENIED, f"Policy denied {step.name}: {ruling.reason}")
        # "Few rows change" is no reason to allow an action whose changes cannot be seen.
        if not (ruling.verdict == "allow" and step.effects_read and not step.previewed):
            heard.append(ruling)


def _ask(policy: Policy, step: Step) -> Ruling | None:
    step.effects_read = False
    try:
        ruling = policy(step)
        if ruling is not None and not isinstance(ruling, Ruling):
            raise TypeError(f"it returned a {type(ruling).__name__}, not a ruling or None")
    except Interrupted as interrupted:
        raise interrupted.error from None
    except Exception as error:
        name = getattr(policy, "__name__", type(policy).__name__)
        log.error(
            "A policy raised.",
            extra={"run_id": step.run_id, "policy": name, **describe(error, step.arguments)},
        )
        return deny(f"the policy {name} raised {type(error).__name__}. See the worker's log.")
    return ruling
