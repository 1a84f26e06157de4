"""A loopback proxy that adds delay and counts round trips.

`python delay.py MILLISECONDS LISTEN:TARGET ...` forwards each pair of ports until it is stopped.
On SIGUSR1 it prints the round trips so far for each target.
"""

import asyncio
import signal
import sys
from collections import Counter, deque
from functools import partial

import uvloop

trips: Counter[int] = Counter()


class Side(asyncio.Protocol):
    other: "Side"
    transport: asyncio.WriteTransport | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = transport  # type: ignore[assignment]

    def write(self, data: bytes) -> None:
        if self.transport and not self.transport.is_closing():
            self.transport.write(data)

    def connection_lost(self, error: Exception | None) -> None:
        if self.other.transport:
            self.other.transport.close()


class Server(Side):
    def data_received(self, data: bytes) -> None:
        self.other.answered = True  # type: ignore[attr-defined]
        self.other.write(data)


class Client(Side):
    """Requests are held back and replies are not, so a round trip gains the delay once."""

    def __init__(self, target: int, seconds: float) -> None:
        self.target, self.seconds, self.answered = target, seconds, True
        self.held: deque[bytes] = deque()
        self.other = server = Server()
        server.other = self
        self.loop = asyncio.get_running_loop()
        self.connecting = self.loop.create_task(
            self.loop.create_connection(lambda: server, "127.0.0.1", target)
        )

    def data_received(self, data: bytes) -> None:
        trips[self.target] += self.answered
        self.answered = False
        self.held.append(data)
        self.loop.call_later(self.seconds, self.release)

    def release(self) -> None:
        if self.connecting.done():
            self.other.write(self.held.popleft())
        else:
            self.connecting.add_done_callback(lambda _: self.release())


async def main(milliseconds: str, *routes: str) -> None:
    loop = asyncio.get_running_loop()
    targets = []
    for route in routes:
        listen, target = map(int, route.split(":"))
        targets.append(target)
        await loop.create_server(
            partial(Client, target, float(milliseconds) / 1000), "127.0.0.1", listen
        )
    loop.add_signal_handler(signal.SIGUSR1, lambda: print(*(trips[t] for t in targets), flush=True))
    print("ready", flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    uvloop.run(main(*sys.argv[1:]))
