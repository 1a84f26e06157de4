"""Whatever is written into Redis, and whatever size is asked for."""

import json
import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import AfterValidator

from sayso import Context, SaysoError
from sayso_core.access.signing import Token
from sayso_producers.approver import _parse
from sayso_runs.advance import advance
from sayso_storage.transport.broker import RUNS_PER_MESSAGE, _run_ids
from sayso_storage.transport.streams import StreamEntry
from sayso_workers import signed_answers
from tests.support.shop import call, eventually

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner),
    max_leaves=5,
)
NOISE = st.binary(max_size=40) | st.sampled_from([b"[" * 100_000, b'"\\ud800"', b"9" * 5000])


def near(valid):
    """The valid object with one part, at any depth, replaced by something else."""
    if isinstance(valid, dict) and valid:
        return st.sampled_from(sorted(valid)).flatmap(
            lambda key: (JSON | near(valid[key])).map(lambda part: valid | {key: part})
        )
    if isinstance(valid, list) and valid:
        return (JSON | near(valid[-1])).map(lambda part: [*valid[:-1], part])
    return JSON | st.sampled_from(["", "\0", "\ud800", "x" * 5000])


def garbled(valid):
    return NOISE | near(valid).map(lambda value: json.dumps(value).encode())


@settings(max_examples=200)
@given(garbled({"args": ["execute", ["abc", "def"]]}))
def test_a_message_yields_a_few_plain_ids_or_nothing(data):
    ids = _run_ids(data) or []
    assert len(ids) <= RUNS_PER_MESSAGE
    assert all(id.isalnum() for id in ids)


@pytest.mark.parametrize("backend", ["embedded"])
def test_a_garbled_review_is_passed_over_or_has_another_digest(shop):
    review = shop.start().client().ask(actions=[call("refund", order=1, amount=5)]).review

    @settings(max_examples=150)
    @given(garbled(review.model_dump(mode="json", exclude={"digest", "approvals"})))
    def check(data):
        read = _parse(StreamEntry(b"1-1", {b"review": data}))
        if read and read.compute_digest() == review.digest:
            assert read.model_copy(update={"digest": review.digest}) == review

    check()


def test_a_garbled_answer_is_finished_with_even_when_it_is_signed(shop, caplog):
    first = shop.start()
    run = first.client().ask(actions=[call("record")])
    first.close()
    app = shop.start(workers=False)
    token, streams = Token.parse(app.create_token("bo", ["approve"])), app.runtime.transport.streams
    decision = {"verdict": "approve", "digest": "0" * 64, "reason": "ok", "only": ["a1"]}
    valid = {"id": "1", "token_id": token.id, "run_id": run.id, "reply_to": "me"}
    signed_answers.take_new(app.runtime, partial(advance, app.runtime))  # makes the group

    @settings(max_examples=100)
    @given(garbled(valid | {"decision": decision}), st.none() | st.text(max_size=8))
    def check(data, signature):
        streams.add_answers([(data, token.sign(data) if signature is None else signature)])
        signed_answers.take_new(app.runtime, partial(advance, app.runtime))
        assert app.runtime.transport.client.xlen("sayso:decisions") == 0

    check()
    assert app.client().get(run).state == "parked"
    assert "An answer raised" not in caplog.text


def test_an_answer_that_raises_is_refused_and_not_retried_for_ever(shop):
    def share(
        ctx: Context, parts: Annotated[int, AfterValidator(lambda n: 100 // n and n)]
    ) -> None:
        """Its validator raises something that pydantic does not catch."""

    app = shop.app()
    app.action(share)
    run = shop.start(app).client().ask(actions=[call("share", parts=4)])
    with app.approver(app.create_token("bo", ["approve"])) as approver:
        with pytest.raises(SaysoError) as refused:
            approver.approve(run.review, edit={"a1": {"parts": 0}})
        assert refused.value.code != "unavailable"
        eventually(lambda: not app.runtime.transport.client.xlen("sayso:decisions"))
        approver.approve(run.review)
    assert app.client().wait(run).state == "executed"


def test_each_size_limit_holds_under_a_cap_on_memory_and_time(tmp_path):
    done = subprocess.run(
        [sys.executable, "-m", "tests.faults.capped", tmp_path / "capped.db"],
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    sizes = ("intent", "body", "attachment", "actions", "nesting")
    assert json.loads(done.stdout) == {
        name: ["answered", "too_large", "too_large"] for name in sizes
    }
