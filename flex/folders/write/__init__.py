"""Brings the rows of a folder cell up to date with its files."""
