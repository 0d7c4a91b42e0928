"""Finds the skills, MCP servers, hooks and plugins installed in the user's hosts. Nothing found is ever run."""
