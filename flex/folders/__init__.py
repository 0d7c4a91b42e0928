"""Cells that mirror a folder of code, notes and text."""
