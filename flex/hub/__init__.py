"""Hubs: static folders of signed cells, to publish to and to pull from."""
