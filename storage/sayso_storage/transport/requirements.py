"""What Sayso needs of a Redis server. One that lacks any of this still answers PING."""

from contextlib import suppress
from typing import Any

import redis
from redis.exceptions import AskError, ClusterCrossSlotError, ClusterDownError, NoPermissionError

from sayso_core.errors import Misconfigured
from sayso_storage.transport.connection import reaching_redis

_PROBE = "sayso:probe"  # No key of this name is ever left behind.
_CLUSTER = "Redis is in cluster mode, which Sayso cannot use. Use one server, or Sentinel."
_TOO_OLD = "Redis is too old. Sayso needs 6.2 or later."
_NO_CHANNELS = "The Redis user may not use channels. Add &sayso:* to its ACL."
_NO_COMMANDS = "The Redis user may not run Sayso's commands. Check its ACL."


def check_usable(client: redis.Redis, channel: str) -> None:
    """Raise Misconfigured with the cause, or Unavailable if Redis is down, full or a replica."""
    server: Any = client
    with reaching_redis():
        with suppress(redis.ResponseError):  # Some services forbid INFO, and the probes still tell.
            _check_info(server.info())
        try:
            server.set(_PROBE, "", xx=True)
            server.lmove(_PROBE, f"{_PROBE}:other")
            server.eval("return 1", 0)
            server.publish(channel, "")
        except NoPermissionError as error:
            raise Misconfigured(_NO_CHANNELS if "channel" in str(error) else _NO_COMMANDS) from None
        except (ClusterDownError, ClusterCrossSlotError, AskError):
            raise Misconfigured(_CLUSTER) from None
        except redis.ResponseError as error:
            if "unknown command" in str(error):
                raise Misconfigured(_TOO_OLD) from None
            raise


def _check_info(info: dict[str, Any]) -> None:
    if info.get("cluster_enabled"):
        raise Misconfigured(_CLUSTER)
    major, minor = str(info.get("redis_version", "7.0")).split(".")[:2]
    if (int(major), int(minor)) < (6, 2):
        raise Misconfigured(_TOO_OLD)
