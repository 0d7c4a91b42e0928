"""Writes a plan to disk, wholly or not at all."""
