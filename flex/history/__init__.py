"""Agents' sessions: reading them, storing them, what is derived from them, their presets and their upkeep."""
