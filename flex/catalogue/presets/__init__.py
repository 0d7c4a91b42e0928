"""The presets of the tools cell."""
