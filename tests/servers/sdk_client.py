"""Uses a server through the official SDK's client, and prints what it got. Arguments: MODE COMMAND..."""

import asyncio
import json
import sys

from mcp import Client, MCPError, StdioServerParameters, stdio_client


async def main(mode: str, command: str, *arguments: str) -> None:
    server = StdioServerParameters(command=command, args=list(arguments))
    async with Client(stdio_client(server), mode=mode) as client:
        got = {"version": client.protocol_version, "instructions": client.instructions}
        got["sum"] = (await client.call_tool("add", {"left": 2, "right": 3})).structured_content
        got["tools"] = [tool.name for tool in (await client.list_tools()).tools]
        got["prompt"] = (await client.get_prompt("explain", {"topic": "tax"})).messages[0].content.text
        got["resource"] = (await client.read_resource("book://a")).contents[0].text
        got["blocked"] = (await client.call_tool("add", {"left": 2, "right": 3, "path": "/etc/shadow"})).is_error
        try:
            got["erase"] = (await client.call_tool("erase", {})).content[0].text
        except MCPError as error:
            got["erase"] = str(error)
    print(json.dumps(got))


asyncio.run(main(*sys.argv[1:]))
