import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sayso_workers.providers.local import reading
from sayso_workers.providers.local.asking.questions import example, usage
from sayso_workers.providers.local.parameters import signature
from sayso_workers.providers.local.words.vocabulary import Vocabulary
from tests.local.schemas import MUSIC, SHOP, ask, brief, table
from tests.local.test_phrasings import CASES

NOUNS = {
    "parcel": "parcels",
    "tax category": "tax categories",
    "mail box": "mail boxes",
    "sales person": "sales people",
    "home address": "home addresses",
    "job status": "job statuses",
    "movie": "movies",
    "shelf": "shelves",
}
STYLES = st.sampled_from(
    [
        str,
        str.upper,
        str.title,
        lambda name: name.replace(" ", "_"),
        lambda name: name.replace(" ", "_").upper(),
        lambda name: name.title().replace(" ", ""),
        lambda name: name[0] + name.title().replace(" ", "")[1:],
    ]
)
UPDATES = st.sampled_from(
    [
        "set the {column} of {table} {key} to {value}",
        "Please change {table} {key}'s {column} to {value}.",
        "update {table} #{key} set {column} = {value}",
        "set {column} to {value} for the {table} with id {key}",
    ]
)
WRITES = [case.values for case in CASES if re.match("update|delete|create|refund", case.values[2])]


@given(
    st.sampled_from(sorted(NOUNS)),
    st.booleans(),
    st.sampled_from(["shoe size", "nick", "vat region label", "select", "größe"]),
    st.tuples(STYLES, STYLES, STYLES, STYLES),
    UPDATES,
    st.integers(0, 10**12),
    st.text().filter(lambda text: not re.search('["“”„\\\\]', text)),
)
@settings(max_examples=300)
def test_any_spelling_of_a_name_and_any_quoted_value_round_trip(
    noun, plural, column, styles, sentence, key, value
):
    table_name, column_name = styles[0](NOUNS[noun] if plural else noun), styles[1](column)
    actions = table(table_name, f"id:integer, {column_name}, other")
    intent = sentence.format(
        table=styles[2](noun), column=styles[3](column), key=key, value=f'"{value}"'
    )
    [call] = ask(intent, actions).calls
    assert call.name == f"update_{table_name}"
    assert call.arguments == {
        "where": [{"column": "id", "op": "eq", "value": key}],
        "set": {column_name: value},
    }


@given(
    st.sampled_from(WRITES),
    st.sampled_from(
        [
            "don't {}",
            "never {}",
            "did you {}",
            "{} unless it is locked",
            "{} if that is allowed",
            "{} or leave it",
            "{} except on weekends",
            "{} but only in staging",
            "{} and tell the manager",
            "{} and set flavour to mint",
            "{}; frobnicate",
        ]
    ),
)
@settings(max_examples=600)
def test_a_qualification_that_cannot_be_expressed_stops_the_whole_batch(case, frame):
    intent, actions, _ = case
    reply = ask(frame.format(intent.rstrip(".?!;")), actions)
    assert not reply.calls, brief(reply)


@given(st.sampled_from(WRITES), st.data())
@settings(max_examples=600)
def test_an_unknown_word_is_never_dropped(case, data):
    intent, actions, _ = case
    words = intent.split(" ")
    words.insert(data.draw(st.integers(0, len(words))), data.draw(st.sampled_from(["zq", "Zq"])))
    reply = ask(" ".join(words), actions)
    assert reply.question or "zq" in brief(reply).lower(), brief(reply)


PIECES = sorted({piece for case in CASES for piece in case.values[0].split()})
SOUP = st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=14).map(" ".join)
SPLICED = st.builds(
    lambda one, other, cut, resume: one.values[0][:cut] + other.values[0][resume:],
    st.sampled_from(CASES),
    st.sampled_from(CASES),
    st.integers(0, 60),
    st.integers(0, 60),
)


@given(SOUP | SPLICED, st.lists(SPLICED, max_size=2), st.sampled_from([MUSIC, SHOP, ()]))
@settings(max_examples=800)
def test_any_text_yields_a_question_or_calls_that_fit_the_catalog(intent, earlier, actions):
    reply = ask(intent, actions, earlier)
    assert bool(reply.question) != bool(reply.calls)
    for call in reply.calls:
        [action] = [action for action in actions if action.name == call.name]
        if action.operation in ("update", "delete"):
            assert call.arguments["where"]
        if action.table:
            where = call.arguments.get("where", ())
            assert action.operation == "find" or not any("via" in each for each in where)
            used = {each["via"][0] if "via" in each else each["column"] for each in where}
            used |= {*call.arguments.get("set", ()), *call.arguments.get("values", ())}
            assert used <= {column.name for column in action.table.columns}


@pytest.mark.parametrize("actions", [MUSIC, SHOP], ids=["music", "shop"])
def test_the_example_in_a_question_is_itself_understood(actions):
    vocabulary = Vocabulary(actions)
    for table_ in vocabulary.by_name.values():
        for operation, name in table_.actions.items():
            assert brief(ask(example(table_, operation), actions)).startswith(name)
    for action in vocabulary.custom:
        columns = [parameter.column for parameter in signature(action).parameters]
        if all(column.type != "json" for column in columns):
            assert brief(ask(usage(action, columns), actions)).startswith(action.name)


def test_a_hundred_requests_fit_in_one_intent():
    lines = [f"set the city of customer {n} to Oslo and the country to Norway" for n in range(100)]
    assert len(ask("\n".join(lines)).calls) == 100


def test_a_long_quoted_value_and_a_long_list_of_keys_are_read_whole():
    keys, value = list(range(1000, 4000)), "and to where " * 3000
    [call] = ask(f'set the city of customers {", ".join(map(str, keys))} to "{value}"').calls
    assert call.arguments["where"][0]["value"] == keys
    assert call.arguments["set"] == {"City": value}


def test_work_on_endless_conditions_stops_at_the_step_limit():
    assert "too much" in ask("show tracks " + "with genre 1 " * 2000).question


@pytest.mark.parametrize("piece", ["delete genre 1; ", "set city of customer 1 to A and "])
def test_work_on_a_huge_intent_stops_at_the_step_limit(piece):
    assert "too much" in ask(piece * (reading.STEPS // 20)).question
