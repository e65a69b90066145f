"""Running an admin's program, which speaks JSON lines: an ACP agent, or an MCP server."""
