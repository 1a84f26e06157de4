from pathlib import Path

import pytest

from tests.local.schemas import MUSIC, SHOP, ask, brief


def cases():
    for name, actions in (("music", MUSIC), ("shop", SHOP)):
        blocks = Path(__file__).with_name(f"{name}.txt").read_text("utf-8").split("\n\n")
        for expected, *requests in map(str.splitlines, blocks[1:]):
            yield from (pytest.param(r, actions, expected, id=r) for r in requests)


CASES = list(cases())


@pytest.mark.parametrize(
    ("intent", "actions", "expected"), [case for case in CASES if case.values[2][0] != "?"]
)
def test_a_plain_request_yields_its_calls(intent, actions, expected):
    assert brief(ask(intent, actions)) == expected


@pytest.mark.parametrize(
    ("intent", "actions", "expected"), [case for case in CASES if case.values[2][0] == "?"]
)
def test_an_unclear_request_yields_a_question_and_no_call(intent, actions, expected):
    reply = ask(intent, actions)
    assert not reply.calls, brief(reply)
    assert reply.question
    assert expected[2:] in reply.question
