"""Storing agents' sessions: from a source's records to the rows of a history cell."""
