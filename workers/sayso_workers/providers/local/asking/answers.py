"""Reading a short answer together with the request that raised the question."""

import re
from collections.abc import Sequence

from sayso_core.actions.calls import Call
from sayso_core.actions.choices import MAX_CHOICES, Choice
from sayso_core.models.providers import Message
from sayso_core.state.runs import Selection
from sayso_core.text.folding import fold_name
from sayso_workers.providers.local import intents
from sayso_workers.providers.local.asking.picking import missed, picked
from sayso_workers.providers.local.reading import Gap, Unclear
from sayso_workers.providers.local.slots import literals
from sayso_workers.providers.local.words import lexicon
from sayso_workers.providers.local.words.names import inflections
from sayso_workers.providers.local.words.tokens import Text
from sayso_workers.providers.local.words.vocabulary import Table, Vocabulary

_LONGEST = 500  # An answer may have this many characters.
_LONGEST_REQUEST = 2000  # The request is parsed again several times, so it must be short.
_CHAIN = 4  # One request may lead to this many questions in a row.
_NOT_ANSWERS = lexicon.words(
    """no nope nah yes yeah yep ok okay sure cancel stop abort quit skip never nevermind nvm forget
    wait hold hmm huh what why how who which help sorry thanks thank hi hello idk dunno don't not
    unknown unsure undo"""
)
_LEAD = re.compile(
    r"(?:it['\u2019]s|it is|it should be|make it|use|i meant?|to|the) ", re.IGNORECASE
)
_ALL = ("all", "all of them", "both", "both of them", "every one")
_TWO_WAY_DATE = re.compile(r"(?<![\w/.-])\d{1,2}[/.-]\d{1,2}[/.-]\d{2,4}(?![\w/-])")


def exchange(messages: Sequence[Message]) -> list[str]:
    """Return the request that the open questions are about, then each answer but the latest."""
    said = [message for message in messages[:-1] if message.role != "tool" and not message.calls]
    texts: list[str] = []
    while len(said) > 1 and said[-1].question and said[-2].role == "user" and len(texts) < _CHAIN:
        if len(said[-2].text) > _LONGEST_REQUEST:
            break
        texts.insert(0, said[-2].text)
        del said[-2:]
    return texts


def could_answer(text: str) -> bool:
    """Return False for a new request, a question back, or "never mind"."""
    if len(text) > _LONGEST or text.rstrip().endswith("?") or not text.strip():
        return False
    words = Text(_bare(text))
    first = words.word(words.skip(0, ("please",)))
    return first not in _NOT_ANSWERS and (first not in lexicon.VERBS or first == "email")


class Conversation:
    def __init__(self, vocabulary: Vocabulary, selection: Selection | None) -> None:
        self._vocabulary = vocabulary
        self._selection = selection

    def read(self, earlier: Sequence[str], latest: str, offered: Sequence[Choice]) -> list[Call]:
        """`offered` holds the choices of the question that is open, if it had any."""
        outcome = self._attempt(latest)
        is_answer = bool(earlier or offered) and self._is_an_answer(latest, outcome)
        is_new_request = not is_answer and not isinstance(outcome, Unclear)
        if offered and not is_new_request and (choice := picked(offered, _bare(latest))):
            if choice.actions is not None:
                return list(choice.actions)
            return self.read((), choice.intent or "", ())
        if earlier and is_answer:
            request = earlier[0]
            for text in earlier[1:]:
                if not self._is_an_answer(text, self._attempt(text)):
                    request = text
                elif joined := self._join(request, text):
                    request = joined
                elif not self._is_open(request):
                    request = text
            # A placeholder stands for a secret only in the run that it came with.
            if "[redacted" in request:
                raise Unclear("Secrets are not remembered. Can you send the whole request again?")
            if narrowed := self._chosen(self._attempt(request), latest):
                return narrowed
            if joined := self._join(request, latest):
                latest, outcome = joined, self._attempt(joined)
            elif offered and isinstance(outcome, Unclear):
                raise missed(offered)
        if isinstance(outcome, Unclear):
            raise self._with_choices(latest, outcome)
        return outcome

    def _is_open(self, request: str) -> bool:
        """Return whether a request can still be completed, and so outlives a missed answer."""
        outcome = self._attempt(request)
        return not isinstance(outcome, Unclear) or bool(outcome.gap or outcome.choices)

    def _with_choices(self, request: str, unclear: Unclear) -> Unclear:
        gap = unclear.gap
        if gap is None or not 0 < len(gap.options) <= MAX_CHOICES:
            return unclear
        choices = []
        for option in gap.options:
            label, intent = option.strip('"'), gap.filled(request, option)
            calls = self._attempt(intent)
            if isinstance(calls, Unclear):
                choices.append(Choice(label=label, intent=intent))
            else:
                choices.append(Choice(label=label, actions=tuple(calls)))
        return Unclear(unclear.question, gap, tuple(choices))

    def _attempt(self, intent: str) -> list[Call] | Unclear:
        try:
            return intents.read(intent, self._vocabulary, self._selection)
        except Unclear as unclear:
            return unclear

    def _is_an_answer(self, text: str, alone: list[Call] | Unclear) -> bool:
        # A column's choice is an answer even if it reads like a refusal, as "no longer needed"
        # does.
        if fold_name(text[:_LONGEST]) in self._vocabulary.choices:
            return not text.rstrip().endswith("?")
        if not could_answer(text):
            return False
        # "Customer 5" on its own is a search, but after a question it is the answer.
        named = self._vocabulary.tables.at(Text(_bare(text)), 0)
        return isinstance(alone, Unclear) or named is not None

    def _join(self, request: str, answer: str) -> str | None:
        """Return the request with the answer written into it."""
        outcome, answer = self._attempt(request), _bare(answer)
        gaps = (
            [outcome.gap] if isinstance(outcome, Unclear) else self._gaps(request, outcome, answer)
        )
        options = [
            gap.filled(request, text)
            for gap in gaps
            if gap
            for text in dict.fromkeys((answer, self._unnamed(answer, request, gap)))
        ]
        outcomes = {option: self._attempt(option) for option in options}
        understood = (option for option in options if not isinstance(outcomes[option], Unclear))
        further = (o for o, found in outcomes.items() if isinstance(found, Unclear) and found.gap)
        return next(understood, None) or next(further, None)

    def _unnamed(self, answer: str, request: str, gap: Gap) -> str:
        """Return the answer without a name that comes just before the gap: "customer 5", "amount
        20".
        """
        text, before = Text(answer), fold_name(request[: gap.start][-100:] + gap.lead)
        for at in range(min(4, len(text) - 1), 0, -1):
            name = fold_name(text.span(0, at))
            if name and before.endswith((name, *inflections(name))):
                return answer[text.offset(at + (text.word(at) in ("is", "=", ":"))) :]
        return answer

    def _gaps(self, request: str, calls: list[Call], answer: str) -> list[Gap | None]:
        """Return where validation, which asks its own questions, may have wanted more."""
        dates = list(_TWO_WAY_DATE.finditer(request))
        if len(dates) == 1 and literals.SHAPES["datetime"].fullmatch(answer):
            return [Gap(*dates[0].span())]
        numbers = list(literals.TWO_WAY_NUMBER.finditer(request))
        if len(numbers) == 1 and answer.replace(".", "") == numbers[0][0].replace(",", ""):
            return [Gap(*numbers[0].span())]
        table = self._table(calls, "create")
        if table is None:
            return []
        given = calls[0].arguments["values"]
        missing = [c.name for c in table.info.columns if c.required and c.name not in given]
        end = len(request.rstrip(" .!?\n"))
        # "with" keeps the answer from being read as more of the request's last value.
        leads = [", with "] * bool(missing)
        leads += [f", with {name} = " for name in missing if len(missing) == 1]
        return [Gap(end, len(request), lead) for lead in leads]

    def _table(self, calls: list[Call], *operations: str) -> Table | None:
        table, operation = self._vocabulary.by_action.get(calls[0].name, (None, None))
        return table if len(calls) == 1 and operation in operations else None

    def _chosen(self, calls: list[Call] | Unclear, answer: str) -> list[Call] | None:
        """A singular request matched several rows, and the answer says which."""
        if isinstance(calls, Unclear) or not (table := self._table(calls, "update", "delete")):
            return None
        call, answer = calls[0], _bare(answer)
        where = call.arguments["where"]
        if not call.singular or {c["column"] for c in where} >= set(table.info.key):
            return None
        if answer.lower() in _ALL:
            return [call.model_copy(update={"singular": False})]
        answer = re.sub(r"(?i)^one ", "", answer)
        verb = "show" if "find" in table.actions else "delete"
        for phrase in (answer, f"{table.noun} {answer}", f"{table.noun} with {answer}"):
            found = self._attempt(f"{verb} {phrase}")
            if isinstance(found, Unclear) or self._table(found, "find", "delete") is not table:
                continue
            if (more := found[0].arguments["where"]) and len(found[0].arguments) == 1:
                one = all(condition["op"] != "in" for condition in more)
                arguments = call.arguments | {"where": where + more}
                return [Call(name=call.name, arguments=arguments, singular=one)]
        return None


def _bare(answer: str) -> str:
    answer = answer.strip()
    text = Text(answer)
    end = len(text)
    while end > 1 and text.word(end - 1) in lexicon.COURTESIES | {".", "!", ","}:
        end -= 1
    answer = text.span(0, end) if end else answer
    lead = _LEAD.match(answer)
    # "The Who" keeps its article.
    return answer[lead.end() :] if lead and lead[0] not in ("The ", "To ") else answer
