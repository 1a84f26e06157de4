"""An OpenAI-compatible server that answers nobody until N calls are in flight, and says so."""

import asyncio
import json
import sys
from typing import Any

import uvicorn

port, wanted = map(int, sys.argv[1:])
arrived, release = 0, asyncio.Event()
REPLY = {"choices": [{"finish_reason": "stop", "message": {"role": "assistant", "content": "ok"}}]}


async def serve(scope: Any, receive: Any, send: Any) -> None:
    global arrived
    while (await receive()).get("more_body"):
        pass
    arrived += 1
    if arrived == wanted:
        print("full", flush=True)
        asyncio.get_running_loop().call_later(1, release.set)
    await release.wait()
    headers = [(b"content-type", b"application/json")]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": json.dumps(REPLY).encode()})


uvicorn.run(serve, port=port, lifespan="off", log_level="error", backlog=4096)
