"""A server of the older generation. It offers what `offer.json` says at the moment, and misbehaves on request."""

import json
import os
import sys
import time
from pathlib import Path
from typing import Any

LISTS = {
    "tools/list": "tools",
    "prompts/list": "prompts",
    "resources/list": "resources",
    "resources/templates/list": "resourceTemplates",
}


def say(text: str) -> None:
    print(text, flush=True)


def call(arguments: dict[str, Any], identity: object) -> str:
    for _ in range(arguments.get("times", 1)):
        if "say" in arguments:
            say(arguments["say"])
    if "exit" in arguments:
        sys.exit(arguments["exit"])
    time.sleep(arguments.get("sleep", 0))
    sys.stdout.write("x" * arguments.get("unended", 0))
    try:
        if "peek" in arguments:
            return Path(arguments["peek"]).read_text()
        if "poke" in arguments:
            Path(arguments["poke"]).write_text("poked")
    except OSError:
        return "denied"
    return os.environ.get(arguments.get("variable", ""), f"done {identity}")


for line in sys.stdin:
    message, offer = json.loads(line), json.loads(Path("offer.json").read_text())
    method, params = message.get("method"), message.get("params", {})
    result: dict[str, Any]
    if "id" not in message or method is None:
        continue
    if method == "initialize":
        capabilities: dict[str, Any] = {"tools": {}, "prompts": {}, "resources": {}}
        result = {"protocolVersion": "2025-06-18", "capabilities": capabilities, "instructions": offer["instructions"]}
    elif method in LISTS:
        entries, page = offer[LISTS[method]], int(params.get("cursor", 0))
        result = {LISTS[method]: entries[page : page + 1]}
        if entries[page + 1 :] or offer.get("endless"):
            result["nextCursor"] = str(page + 1)
    elif method == "server/discover":
        say(json.dumps({"jsonrpc": "2.0", "id": message["id"], "error": {"code": -32601, "message": "unknown"}}))
        continue
    elif method == "tools/call":
        result = {"content": [{"type": "text", "text": call(params.get("arguments", {}), message["id"])}]}
    else:
        result = {"heard": line}
    say(json.dumps({"result": result, "id": message["id"], "jsonrpc": "2.0"}))
