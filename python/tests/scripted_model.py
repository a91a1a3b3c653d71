"""A chat completions server on loopback. It calls `run` once, and then repeats what it was told."""

from __future__ import annotations

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any


def _reply(request: dict[str, Any], command: str) -> dict[str, Any]:
    results = [message["content"] for message in request["messages"] if message["role"] == "tool"]
    if results:
        return {"finish_reason": "stop", "message": {"role": "assistant", "content": results[-1]}}
    call = {"id": "1", "type": "function", "function": {"name": "run", "arguments": json.dumps({"command": command})}}
    return {"finish_reason": "tool_calls", "message": {"role": "assistant", "content": None, "tool_calls": [call]}}


@contextmanager
def serve(command: str) -> Iterator[str]:
    """Yields the base URL."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            choice = {"index": 0, **_reply(request, command)}
            answer = {"id": "1", "object": "chat.completion", "created": 0, "model": "scripted", "choices": [choice]}
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

        def log_message(self, format: str, *args: Any) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()
