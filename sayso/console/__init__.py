"""The HTTP surface: API, web console and MCP."""
