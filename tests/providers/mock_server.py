"""A model server on loopback that plays what a test queued, in whichever format it is asked.

with MockServer() as server:
    server.play(Say(calls=[("refund", {"order": 7})]), Raw(status=503))
    provider = OpenAI("mock", base_url=server.url + "/v1")
"""

import json
import select
import socket
import sys
import threading
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

INPUT_TOKENS, CACHED_TOKENS, OUTPUT_TOKENS = 100, 40, 20


@dataclass
class Say:
    """A model's turn. Arguments that are a string go on the wire as they are."""

    text: str = ""
    calls: Iterable[tuple[str, Any]] = ()
    finish: str | None = None
    stream: bool | None = None  # None does as the request asks
    piece: int = 7  # characters in each delta


@dataclass
class Raw:
    """`body` is JSON, bytes, or an iterator of chunks."""

    body: Any = b""
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)
    stall: bool = False  # after the body, stay silent until the client hangs up
    drop: bool = False  # after the body, hang up without ending it


@dataclass
class Request:
    path: str
    headers: Any
    content: bytes
    port: int

    @property
    def json(self):
        return json.loads(self.content)


def sse(events, **how):
    def encoded(event):
        if isinstance(event, str):
            return f"data: {event}\n\n"
        name = f"event: {event['type']}\n" if "type" in event else ""
        return f"{name}data: {json.dumps(event)}\n\n"

    body = "".join(map(encoded, events)).encode()
    return Raw(body, headers={"content-type": "text/event-stream"}, **how)


def _pieces(text, size):
    return [text[start : start + size] for start in range(0, len(text), size)]


def _text(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def chunk(finish=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def completion(finish="stop", **message):
    return {"choices": [{"index": 0, "message": message, "finish_reason": finish}]}


def openai(say, stream):
    finish = say.finish or ("tool_calls" if say.calls else "stop")
    usage = {
        "prompt_tokens": INPUT_TOKENS,
        "completion_tokens": OUTPUT_TOKENS,
        "prompt_tokens_details": {"cached_tokens": CACHED_TOKENS},
    }
    calls = [
        {"id": f"c{n}", "type": "function", "function": {"name": name, "arguments": _text(given)}}
        for n, (name, given) in enumerate(say.calls)
    ]
    if not stream:
        return completion(finish, content=say.text or None, tool_calls=calls) | {"usage": usage}
    events = [chunk(role="assistant"), *(chunk(content=p) for p in _pieces(say.text, say.piece))]
    for n, call in enumerate(calls):
        function = call["function"]
        events.append(
            chunk(tool_calls=[call | {"index": n, "function": function | {"arguments": ""}}])
        )
        for piece in _pieces(function["arguments"], say.piece):
            events.append(chunk(tool_calls=[{"index": n, "function": {"arguments": piece}}]))
    return [*events, chunk(finish), {"choices": [], "usage": usage}, "[DONE]"]


def anthropic(say, stream):
    stop = say.finish or ("tool_use" if say.calls else "end_turn")
    usage = {"input_tokens": INPUT_TOKENS - CACHED_TOKENS, "cache_read_input_tokens": CACHED_TOKENS}
    blocks = [{"type": "text", "text": say.text}] if say.text else []
    blocks += [
        {"type": "tool_use", "id": f"toolu_{n}", "name": name, "input": given}
        for n, (name, given) in enumerate(say.calls)
    ]
    message = {"type": "message", "role": "assistant", "content": [], "stop_reason": None}
    if not stream:
        usage["output_tokens"] = OUTPUT_TOKENS
        return message | {"content": blocks, "stop_reason": stop, "usage": usage}
    start = message | {"usage": usage | {"output_tokens": 1}}
    events = [{"type": "message_start", "message": start}, {"type": "ping"}]
    for n, block in enumerate(blocks):
        if block["type"] == "text":
            empty, kind, key, whole = {"text": ""}, "text_delta", "text", say.text
        else:
            empty, kind, key = {"input": {}}, "input_json_delta", "partial_json"
            whole = _text(block["input"])
        events.append({"type": "content_block_start", "index": n, "content_block": block | empty})
        for piece in _pieces(whole, say.piece):
            delta = {"type": kind, key: piece}
            events.append({"type": "content_block_delta", "index": n, "delta": delta})
        events.append({"type": "content_block_stop", "index": n})
    last = {"delta": {"stop_reason": stop}, "usage": {"output_tokens": OUTPUT_TOKENS}}
    return [*events, {"type": "message_delta", **last}, {"type": "message_stop"}]


def responses(say, stream):
    """OpenAI's Responses API. Every reply starts with encrypted reasoning."""
    items = [{"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "c2VhbGVk"}]
    if say.text:
        content = [{"type": "output_text", "text": say.text, "annotations": []}]
        items.append({"type": "message", "id": "msg_1", "role": "assistant", "content": content})
    for n, (name, given) in enumerate(say.calls):
        call = {"id": f"fc_{n}", "call_id": f"c{n}", "name": name, "arguments": _text(given)}
        items.append({"type": "function_call", **call})
    usage = {
        "input_tokens": INPUT_TOKENS,
        "output_tokens": OUTPUT_TOKENS,
        "input_tokens_details": {"cached_tokens": CACHED_TOKENS},
    }
    begun = {"id": "resp_1", "object": "response", "model": "mock", "created_at": 1, "output": []}
    whole = begun | {"status": "completed", "output": items, "usage": usage}
    if say.finish:
        whole |= {"status": "incomplete", "incomplete_details": {"reason": say.finish}}
    if not stream:
        return whole
    events = [{"type": "response.created", "response": begun | {"status": "in_progress"}}]
    for n, item in enumerate(items):
        empty, kind, text = {}, "", ""
        if item["type"] == "message":
            empty, kind, text = {"content": []}, "output_text", say.text
        elif item["type"] == "function_call":
            empty, kind, text = {"arguments": ""}, "function_call_arguments", item["arguments"]
        place = {"output_index": n, "item_id": item["id"], "content_index": 0}
        events.append({"type": "response.output_item.added", "item": item | empty, **place})
        for piece in _pieces(text, say.piece):
            events.append({"type": f"response.{kind}.delta", "delta": piece, **place})
        events.append({"type": "response.output_item.done", "item": item, **place})
    return [*events, {"type": f"response.{whole['status']}", "response": whole}]


def gemini(say, stream):
    def reply(parts, **candidate):
        return {"candidates": [{"content": {"role": "model", "parts": parts}, **candidate}]}

    texts = [{"text": piece} for piece in _pieces(say.text, say.piece)]
    calls = [{"functionCall": {"name": name, "args": given}} for name, given in say.calls]
    usage = {"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS}
    last = reply(calls if stream else texts + calls, finishReason=say.finish or "STOP")
    last |= {"usageMetadata": usage, "modelVersion": "mock"}
    return [*(reply([text]) for text in texts), last] if stream else last


def http(say, stream):
    answer = {
        "actions": [{"name": name, "arguments": given} for name, given in say.calls],
        "usage": {
            "input_tokens": INPUT_TOKENS,
            "output_tokens": OUTPUT_TOKENS,
            "cached_tokens": CACHED_TOKENS,
        },
    }
    if not stream:
        return answer | {"text": say.text}
    return [*({"delta": piece} for piece in _pieces(say.text, say.piece)), answer]


def _render(say, request):
    formats = {"completions": openai, "messages": anthropic, "responses": responses}
    wire = formats.get(request.path.partition("?")[0].rpartition("/")[2], http)
    stream = request.json.get("stream") if say.stream is None else say.stream
    if "generatecontent" in request.path.lower():
        wire, stream = gemini, ":stream" in request.path
    return sse(wire(say, True)) if stream else Raw(wire(say, False))


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        content = self.rfile.read(int(self.headers["content-length"]))
        request = Request(self.path, self.headers, content, self.client_address[1])
        reply = self.server.take(request)
        self.send_response(reply.status)
        headers = {"content-type": "application/json", "transfer-encoding": "chunked"}
        for name, value in (headers | reply.headers).items():
            self.send_header(name, value)
        self.end_headers()
        body = reply.body
        if isinstance(body, dict | list):
            body = json.dumps(body).encode()
        for piece in filter(None, [body] if isinstance(body, bytes) else body):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
        if reply.stall:
            self.server.stalled.set()
            if select.select([self.connection], [], [], 30)[0]:
                self.server.hung_up.set()
        if reply.stall or reply.drop:
            self.close_connection = True
        else:
            self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *arguments):
        pass


class MockServer(ThreadingHTTPServer):
    request_queue_size = socket.SOMAXCONN

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.stalled, self.hung_up = threading.Event(), threading.Event()
        self._script = deque([Say()])
        self._lock = threading.Lock()
        self._errors = []

    def handle_error(self, request, client_address):
        self._errors.append(sys.exception())

    def play(self, *replies):
        """Each is a Say, a Raw, or a function from a Request to one. The last one repeats."""
        self._script = deque(replies)

    def take(self, request):
        with self._lock:
            self.requests.append(request)
            reply = self._script.popleft() if len(self._script) > 1 else self._script[0]
        reply = reply(request) if callable(reply) else reply
        return _render(reply, request) if isinstance(reply, Say) else reply

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()
        if self._errors:  # or a broken script would pass for a server that hung up
            raise self._errors[0]
