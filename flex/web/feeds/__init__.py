"""Fetches the feeds that a cell follows, and decides when."""
