"""The tool over Streamable HTTP, for clients on other machines."""
