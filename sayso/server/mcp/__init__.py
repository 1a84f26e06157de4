"""The catalog as MCP tools, over stdio and over HTTP. No tool can answer a review."""
