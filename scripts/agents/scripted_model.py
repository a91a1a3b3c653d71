"""A model on loopback that makes given tool calls in order, in the four protocols that the agents speak."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]


@dataclass
class Call:
    tool: str
    # A text is the input of a free-form tool, such as a patch.
    arguments: Json | str


def chat_completion(call: Call | None, number: int) -> Iterator[Json]:
    delta: Json = {"role": "assistant", "content": "Done."}
    if call:
        function = {"name": call.tool, "arguments": json.dumps(call.arguments)}
        made = {"index": 0, "id": f"call_{number}", "type": "function", "function": function}
        delta = {"role": "assistant", "tool_calls": [made]}
    chunk = {"id": f"reply_{number}", "object": "chat.completion.chunk", "created": 1, "model": "scripted"}
    yield chunk | {"choices": [{"index": 0, "delta": delta}]}
    yield chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls" if call else "stop"}]}


def response(call: Call | None, number: int) -> Iterator[Json]:
    item: Json = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}
    if call and isinstance(call.arguments, str):
        item = {"type": "custom_tool_call", "name": call.tool, "input": call.arguments, "call_id": f"call_{number}"}
    elif call:
        arguments = json.dumps(call.arguments)
        item = {"type": "function_call", "name": call.tool, "arguments": arguments, "call_id": f"call_{number}"}
    yield {"type": "response.created", "response": {"id": f"reply_{number}"}}
    yield {"type": "response.output_item.done", "output_index": 0, "item": item}
    yield {"type": "response.completed", "response": {"id": f"reply_{number}"}}


def generated_content(call: Call | None, _number: int) -> Iterator[Json]:
    part: Json = {"functionCall": {"name": call.tool, "args": call.arguments}} if call else {"text": "Done."}
    yield {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}


def message(call: Call | None, number: int) -> Iterator[Json]:
    block: Json = {"type": "text", "text": ""}
    delta = {"type": "text_delta", "text": "Done."}
    if call:
        block = {"type": "tool_use", "id": f"call_{number}", "name": call.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}
    usage = {"input_tokens": 1, "output_tokens": 1}
    start = {"id": f"reply_{number}", "role": "assistant", "model": "scripted", "content": [], "usage": usage}
    yield {"type": "message_start", "message": start}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": usage}
    yield {"type": "message_stop"}


PROTOCOLS = {
    "/chat/completions": chat_completion,
    "/responses": response,
    ":streamGenerateContent": generated_content,
    "/messages": message,
}


class Model(ThreadingHTTPServer):
    def __init__(self, calls: list[Call]) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.calls = iter(calls)
        self.requests: list[str] = []
        self.address = f"http://127.0.0.1:{self.server_port}"

    def was_told(self, text: str) -> bool:
        return any(text in request for request in self.requests)


class Handler(BaseHTTPRequestHandler):
    server: Model

    def do_POST(self) -> None:
        request = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        path = self.path.partition("?")[0]
        protocol = next((speak for ending, speak in PROTOCOLS.items() if path.endswith(ending)), None)
        if protocol is None:
            self.send_error(404)
            return
        self.server.requests.append(request)
        # A request with no tools is a side task, such as a title.
        call = next(self.server.calls, None) if json.loads(request).get("tools") else None
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in protocol(call, len(self.server.requests)):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
        if protocol is chat_completion:
            self.wfile.write(b"data: [DONE]\n\n")

    def log_message(self, format: str, *args: object) -> None:
        pass
