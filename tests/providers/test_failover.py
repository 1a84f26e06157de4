import asyncio
from contextlib import asynccontextmanager

import pytest

from sayso_core.errors import Ask, Code, Misconfigured
from sayso_core.metrics import Metrics
from sayso_core.models.providers import ProviderError, Reply
from sayso_workers.providers.failover import Failover
from sayso_workers.providers.transport import retries
from tests.providers.mock_server import Raw, Say
from tests.providers.support import prompt

HELLO = Reply(text="Hello.")
BUSY = ProviderError("Busy.", retryable=True)


class Scripted:
    """Raises or returns each outcome in turn. The last one repeats."""

    def __init__(self, *outcomes):
        self.outcomes, self.asked = outcomes, 0

    async def propose(self, prompt):
        outcome = self.outcomes[min(self.asked, len(self.outcomes) - 1)]
        self.asked += 1
        if isinstance(outcome, BaseException):
            raise outcome
        return outcome


def failure(run, failover):
    with pytest.raises(ProviderError) as caught:
        run(failover.propose(prompt()))
    return caught.value


@pytest.fixture
def pauses(monkeypatch):
    taken = []

    async def sleep(seconds):
        taken.append(seconds)

    monkeypatch.setattr(retries, "FIRST_PAUSE", 1)
    monkeypatch.setattr(asyncio, "sleep", sleep)
    return taken


def test_attempts_are_bounded_and_counted_and_then_the_next_provider_is_asked(run, pauses):
    first, metrics = Scripted(BUSY), Metrics()
    failover = Failover(first, Scripted(HELLO), attempts=4)
    failover.start(None, throttle=None, metrics=metrics, reply_bytes=1000)
    assert run(failover.propose(prompt())) is HELLO
    assert first.asked == 4
    assert metrics.take() == {"sayso_provider_errors_total|provider_failed": 4}
    assert [0.5 < pause / 2**n < 1 for n, pause in enumerate(pauses)] == [True] * 3


def test_a_pause_is_never_shorter_than_retry_after(run, pauses, model, server):
    server.play(Raw(status=429, headers={"retry-after": "7"}), Say("Hello."))
    assert run(Failover(model("openai").provider).propose(prompt())).text == "Hello."
    assert 7 < pauses[0] <= 8


@pytest.mark.parametrize(
    "error", [ProviderError("Busy.", retryable=True, retry_after=31), ProviderError("Wrong key.")]
)
def test_a_lasting_fault_goes_straight_to_the_next_provider(run, pauses, error):
    first = Scripted(error)
    assert run(Failover(first, Scripted(HELLO)).propose(prompt())) is HELLO
    assert (first.asked, pauses) == (1, [])


@pytest.mark.parametrize("code", [Code.PROVIDER_REFUSED, Code.REPLY_CUT_OFF])
def test_a_refusal_or_a_cut_off_reply_ends_the_call(run, code):
    first, second = Scripted(ProviderError("No.", code=code)), Scripted(HELLO)
    assert failure(run, Failover(first, second)).code is code
    assert (first.asked, second.asked) == (1, 0)


def test_the_deadline_covers_a_body_that_stalls(run, model, server):
    server.play(Raw(b"{", stall=True))
    assert failure(run, Failover(model("openai").provider, deadline=0.2)).code is Code.DEADLINE
    assert len(server.requests) <= 1


def test_a_provider_may_name_its_own_deadline_unless_one_is_given(run, monkeypatch):
    class Slow:
        deadline = None

        async def propose(self, prompt):
            return await asyncio.sleep(0.02, HELLO)

    monkeypatch.setattr("sayso_workers.providers.failover.DEADLINE", 0.001)
    assert run(Failover(Slow()).propose(prompt())) is HELLO
    assert failure(run, Failover(Slow(), deadline="1ms")).code is Code.DEADLINE


def test_the_size_cap_comes_from_the_limits(run, model, server):
    server.play(Say("x" * 2000))
    failover = Failover(model("openai").provider)
    failover.start(None, throttle=None, metrics=Metrics(), reply_bytes=1000)
    assert "1000 bytes" in failure(run, failover).message


@pytest.mark.parametrize("kind", [KeyError, TimeoutError, SystemExit, asyncio.CancelledError])
def test_any_exception_becomes_a_safe_error(run, kind, caplog):
    error = failure(run, Failover(Scripted(kind("row 5, with Bearer abc123def"))))
    logs = [vars(record) for record in caplog.records]
    assert error.code is Code.PROVIDER_FAILED
    assert "row 5" not in error.message
    assert "row 5" in str(logs)
    assert "abc123def" not in str(logs)


@pytest.mark.parametrize("result", [None, Reply(calls=[{"name": "ping"}]), Reply(text=None)])
def test_a_result_that_is_not_a_reply_is_an_error(run, result):
    assert "must return a Reply" in failure(run, Failover(Scripted(result))).message


def test_a_provider_may_raise_a_question(run):
    assert run(Failover(Scripted(Ask("Which?"))).propose(prompt())).question == "Which?"


def test_each_attempt_takes_a_slot_and_waiting_for_it_is_outside_the_deadline(run):
    asked = []

    class Slow:
        @asynccontextmanager
        async def slot(self, name, **limits):
            asked.append(limits)
            await asyncio.sleep(0.3 if len(asked) == 1 else 0)
            yield

    limited = Failover(Scripted(BUSY, HELLO), deadline=0.25, requests_per_minute=5, concurrency=2)
    failover = Failover(Scripted(BUSY), limited, attempts=1)
    failover.start(None, throttle=Slow(), metrics=Metrics(), reply_bytes=1000)
    assert run(failover.propose(prompt())) is HELLO
    assert asked == [{"per_minute": 5, "concurrency": 2}] * 2


def test_start_and_close_reach_every_provider(run):
    seen = []

    class Living(Scripted):
        def start(self, http):
            seen.append(http)

        async def aclose(self):
            seen.append("closed")
            raise OSError

    failover = Failover(Living(), Scripted(), Failover(Living()))
    failover.start("client", throttle=None, metrics=Metrics(), reply_bytes=1000)
    with pytest.raises(OSError):
        run(failover.aclose())
    assert seen == ["client", "client", "closed", "closed"]


@pytest.mark.parametrize(
    "wrong", [{"attempts": 0}, {"attempts": 6}, {"deadline": 0}, {"concurrency": 0}]
)
def test_a_wrong_setting_is_named(wrong):
    with pytest.raises(Misconfigured, match=next(iter(wrong))):
        Failover(Scripted(), **wrong)
