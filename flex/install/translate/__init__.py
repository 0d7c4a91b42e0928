"""Translates a bundle into the edits that one host needs, by what `flex.hosts` declares of that host."""
