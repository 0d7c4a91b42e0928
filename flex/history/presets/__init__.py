"""The presets of a history cell."""
