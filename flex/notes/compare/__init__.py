"""Compares notes with each other and with their files: repeats, likeness, conflicts and staleness."""
