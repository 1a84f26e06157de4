"""The CPU that one model call costs a worker, for each wire format.

    python -m benchmarks.model_adapter [--calls 200] [--tools 32]

A mock server answers from other threads, whose CPU is not counted.
"""

import argparse
import asyncio
import time
from dataclasses import replace

from sayso_workers.providers.anthropic import Anthropic
from sayso_workers.providers.openai import OpenAI
from tests.providers.mock_server import MockServer, Say
from tests.providers.support import ACTIONS, prompt


async def milliseconds_a_call(provider: OpenAI | Anthropic, calls: int, tools: int) -> float:
    asked = prompt(actions=[replace(ACTIONS[1], name=f"restock_{n}") for n in range(tools)])
    await provider.propose(asked)  # The first call builds the library's validators.
    began = time.thread_time()
    for _ in range(calls):
        await provider.propose(asked)
    spent = time.thread_time() - began
    await provider.aclose()
    return spent / calls * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=200)
    parser.add_argument("--tools", type=int, default=32)
    options = parser.parse_args()
    with MockServer() as server:
        server.play(Say("Restocking the pens.", [("restock_0", {"lines": [{"title": "Pen"}]})]))
        for stream in (False, True):
            providers = {
                "chat completions": OpenAI("mock", base_url=server.url, stream=stream),
                "responses": OpenAI("mock", base_url=server.url, stream=stream, api="responses"),
                "anthropic": Anthropic("mock", base_url=server.url, stream=stream),
            }
            for name, provider in providers.items():
                cost = asyncio.run(milliseconds_a_call(provider, options.calls, options.tools))
                print(f"{name:17} {'streamed' if stream else 'whole':9} {cost:5.1f} ms")


if __name__ == "__main__":
    main()
