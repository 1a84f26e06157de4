import asyncio
import threading

import fakeredis
import pytest
import redis

from sayso_storage.transport import throttle as throttle_module
from sayso_storage.transport.throttle import RedisThrottle

ONE_AT_A_TIME = {"per_minute": None, "concurrency": 1}


@pytest.fixture
def client(redis_url):
    with (
        redis.Redis.from_url(redis_url)
        if redis_url
        else fakeredis.FakeRedis(server=fakeredis.FakeServer()) as client
    ):
        yield client


async def enter(throttle, name="m", **limits):
    async with throttle.slot(name, **ONE_AT_A_TIME | limits):
        return True


async def is_kept_out(throttle, patience=0.2, **limits):
    try:
        return not await asyncio.wait_for(enter(throttle, **limits), patience)
    except TimeoutError:
        return True


async def most_at_once(throttles, concurrency):
    inside, most, full = 0, 0, asyncio.Event()

    async def call(throttle):
        nonlocal inside, most
        async with throttle.slot("m", per_minute=None, concurrency=concurrency):
            most = max(most, inside := inside + 1)
            if inside == concurrency:
                full.set()
            await full.wait()
            await asyncio.sleep(0.02)
            inside -= 1

    await asyncio.wait_for(asyncio.gather(*map(call, throttles * 6)), 20)
    return most


def test_workers_share_one_limit_on_calls_at_once(client, run):
    assert run(most_at_once([RedisThrottle(client) for _ in range(3)], 3)) == 3


def test_workers_share_one_rate_for_each_name(client, run):
    one, other = RedisThrottle(client), RedisThrottle(client)
    rate = {"per_minute": 2, "concurrency": None}
    assert run(enter(one, **rate)) and run(enter(other, **rate))
    assert run(is_kept_out(one, **rate))
    assert run(enter(one, "another model", **rate))


def test_the_rate_has_room_again_after_its_window(client, run):
    workers = [RedisThrottle(client, window=0.1) for _ in range(2)]
    for throttle in workers * 2:
        assert run(asyncio.wait_for(enter(throttle, per_minute=1), 10))


def test_a_long_call_keeps_its_slot_and_every_key_expires(client, run):
    async def hold():
        async with RedisThrottle(client, lapse=3).slot("m", per_minute=9, concurrency=1):
            assert await is_kept_out(RedisThrottle(client), 4)
            return {key.startswith(b"sayso:") and client.pttl(key) > 0 for key in client.keys()}  # noqa: SIM118

    assert run(hold()) == {True}


def test_the_slot_of_a_dead_worker_lapses(client, run):
    slot = RedisThrottle(client, lapse=0.2).slot("m", per_minute=None, concurrency=2)
    living = RedisThrottle(client)

    async def beside_a_long_call():
        async with living.slot("m", per_minute=None, concurrency=2):
            return await asyncio.wait_for(enter(living, concurrency=2), 5)

    with asyncio.Runner() as frozen:  # its loop stands still, so it renews nothing
        frozen.run(slot.__aenter__())
        assert run(beside_a_long_call())


def test_a_cancelled_call_frees_its_slot(client, run):
    async def cancel_inside():
        async with (
            asyncio.timeout(None) as limit,
            RedisThrottle(client, lapse=60).slot("m", **ONE_AT_A_TIME),
        ):
            limit.reschedule(0)
            await asyncio.Event().wait()

    with pytest.raises(TimeoutError):
        run(cancel_inside())
    assert not run(is_kept_out(RedisThrottle(client), 10))


def test_a_busy_worker_does_not_starve_another(client, run):
    busy = RedisThrottle(client)

    async def keep_busy(started):
        while True:
            async with busy.slot("m", **ONE_AT_A_TIME):
                started.set()
                await asyncio.sleep(0.3)

    async def compete():
        task = asyncio.create_task(keep_busy(started := asyncio.Event()))
        await started.wait()
        kept_out = await is_kept_out(RedisThrottle(client), 5)
        task.cancel()
        return kept_out

    assert not run(compete())


def test_without_redis_each_worker_keeps_to_the_limits_alone(run):
    server = fakeredis.FakeServer()
    server.connected = False
    throttle = RedisThrottle(fakeredis.FakeRedis(server=server))
    assert run(most_at_once([throttle], 2)) == 2
    assert run(enter(throttle, per_minute=1))
    assert run(is_kept_out(throttle, per_minute=1))


def test_a_redis_that_hangs_holds_up_neither_the_loop_nor_the_call(run, monkeypatch):
    thawed, client = threading.Event(), fakeredis.FakeRedis()
    monkeypatch.setattr(client, "execute_command", lambda *command, **options: thawed.wait(20))
    monkeypatch.setattr(throttle_module, "_PATIENCE", 0.05)
    assert not run(is_kept_out(RedisThrottle(client), 10))
    thawed.set()
