"""Reaching Redis: a real one, one found through Sentinel, or the embedded one."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import redis
from redis.backoff import NoBackoff
from redis.connection import parse_url
from redis.retry import Retry

from sayso_core.errors import Misconfigured, Unavailable

Command = Sequence[str | bytes | float]

_EXAMPLES = "redis://host:6379/0, rediss://... or redis+sentinel://host:26379,host:26379/service/0"


def pipelined(client: redis.Redis, *commands: Command, raise_on_error: bool = True) -> list[Any]:
    """Send the commands in one round trip, and return their replies."""
    with client.pipeline(transaction=False) as pipeline:
        for command in commands:
            pipeline.execute_command(*command)  # type: ignore[no-untyped-call]
        return pipeline.execute(raise_on_error)


def script(name: str) -> bytes:
    """Load a script for EVAL, which unlike EVALSHA survives a restart in mid-pipeline."""
    lines = (Path(__file__).parent / "lua" / f"{name}.lua").read_text("utf-8").splitlines()
    return "\n".join(line.strip() for line in lines if not line.startswith("--")).encode()


def connect(url: str | None, longest_block: float = 1) -> redis.Redis:
    if url is None:
        import fakeredis  # A fleet never needs it.

        return fakeredis.FakeRedis(server=fakeredis.FakeServer(), protocol=2)
    options: dict[str, Any] = {
        "protocol": 2,
        "socket_connect_timeout": 2,
        "socket_timeout": longest_block + 3,
        # One retry replaces a pooled connection that has died. The sweeper repairs longer outages.
        "retry": Retry(NoBackoff(), 1, (redis.ConnectionError,)),
    }
    try:
        if "+sentinel://" in url:
            return _through_sentinel(url, options)
        return redis.Redis.from_url(url, **options)
    except ValueError:
        raise Misconfigured(f"SAYSO_REDIS_URL is not a URL like {_EXAMPLES}.") from None


def _through_sentinel(url: str, options: dict[str, Any]) -> redis.Redis:
    parts = urlsplit(url)
    credentials, at, hosts = parts.netloc.rpartition("@")
    service, _, number = parts.path.strip("/").partition("/")
    scheme = parts.scheme.removesuffix("+sentinel")
    given = parse_url(f"{scheme}://{credentials}{at}/{number}?{parts.query}")  # type: ignore[no-untyped-call]
    if given.pop("connection_class", None):
        given["ssl"] = True
    password = given.pop("sentinel_password", None)
    tls = {name: value for name, value in given.items() if name.startswith("ssl")}
    addresses = [urlsplit(f"//{host}") for host in hosts.split(",")]
    sentinel = redis.Sentinel(
        [(address.hostname or "", address.port or 26379) for address in addresses],
        sentinel_kwargs={**options, **tls, "password": password},
    )
    master: redis.Redis = sentinel.master_for(service, **options, **given)
    return master


def check(client: redis.Redis) -> None:
    try:
        with reaching_redis():
            client.ping()
    except Unavailable as error:
        raise Unavailable(f"{error} Check that it is running, and SAYSO_REDIS_URL.") from None


@contextmanager
def reaching_redis() -> Iterator[None]:
    try:
        yield
    except redis.RedisError as error:
        raise Unavailable(f"Redis did not answer: {str(error).rstrip('.')[-200:]}.") from None
