"""Applies today's redaction to what a cell stored under earlier rules. See docs/privacy-and-security.md."""
