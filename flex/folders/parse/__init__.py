"""Folders of code, notes and text: which files count, and what is in them."""
