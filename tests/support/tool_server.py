"""An MCP server on the official library. Run as a program, it speaks over stdio, and logs its calls to $CALLS."""

import os
from pathlib import Path

import anyio
from mcp.server.mcpserver import MCPServer


def tool_server(calls):
    server = MCPServer("shop", log_level="CRITICAL")

    @server.tool()
    async def order(item: str, seconds: float = 0, note: str | None = "none given") -> str:
        """Order an item."""
        with calls.open("a") as log:
            print(item, file=log)
        await anyio.sleep(seconds)
        if item == "poison":
            os._exit(3)
        return f"Ordered {item} in process {os.getpid()}, with note {note}"

    @server.tool(name="stock.look/up")
    def look_up(item: str) -> str:
        """Say what is in stock."""
        return " ".join(sorted(os.environ)) if item == "variables" else item * 3

    return server


if __name__ == "__main__":
    print("The shop is opening", flush=True)
    tool_server(Path(os.environ["CALLS"])).run()
