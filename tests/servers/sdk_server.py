"""A server that is made with the official SDK, and has one more tool once the file `more` exists."""

from pathlib import Path

from mcp.server.mcpserver import MCPServer

server = MCPServer("sums", instructions="Adds numbers.")


@server.tool()
def add(left: int, right: int) -> int:
    """Adds two numbers."""
    return left + right


@server.prompt()
def explain(topic: str) -> str:
    """Asks for an explanation."""
    return f"Explain {topic}."


@server.resource("book://{name}")
def book(name: str) -> str:
    """A book's entries."""
    return f"entries of {name}"


def erase() -> str:
    """Erases the books."""
    return "erased"


if Path("more").exists():
    server.add_tool(erase)
server.run()
