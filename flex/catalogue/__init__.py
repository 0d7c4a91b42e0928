"""The catalogue: the tools installed in the user's hosts, and public ones from GitHub."""
