"""A blocking channel to a server. A request costs urllib3 a third of what it costs httpx."""

import time
from collections.abc import Iterator
from typing import Any

import urllib3

from sayso_core.errors import SaysoError
from sayso_core.state.events import Event
from sayso_producers.calls import Request
from sayso_producers.wire import Attempts, EventReader, Message, Wire

_KEPT_CONNECTIONS = 256


class HttpChannel:
    def __init__(self, wire: Wire) -> None:
        self._wire = wire
        self._pool = urllib3.connection_from_url(wire.url, maxsize=_KEPT_CONNECTIONS, retries=False)

    def send(self, request: Request) -> Any:
        message, attempts = self._wire.encode(request), Attempts(self._wire)
        while True:
            try:
                return self._wire.decode(request, self._open(message).data)
            except (SaysoError, urllib3.exceptions.HTTPError) as error:
                time.sleep(attempts.pause_after(error))

    def events(self, request: Request) -> Iterator[Event]:
        reader = EventReader(self._wire, request)
        while not reader.ended:
            try:
                with self._open(reader.resume(), stream=True) as response:
                    reader.begin(response.status, response.headers)
                    for chunk in response.stream():
                        yield from reader.read(chunk)
                reader.finish()
            except (SaysoError, urllib3.exceptions.HTTPError) as error:
                time.sleep(reader.attempts.pause_after(error))

    def close(self) -> None:
        self._wire.close()
        self._pool.close()

    def _open(self, message: Message, *, stream: bool = False) -> urllib3.BaseHTTPResponse:
        response = self._pool.urlopen(
            message.method,
            message.target,
            message.body,
            {name: text.encode().decode("latin-1") for name, text in message.headers.items()},
            redirect=False,
            timeout=message.timeout,
            preload_content=not stream,
        )
        if response.status >= 300:
            raise self._wire.refusal(response.status, response.headers, response.data)
        return response
