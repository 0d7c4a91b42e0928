"""Cells that mirror a folder of code, notes and text.

A file passes through `walk` (is it wanted, and has it changed?), `parse` (cut it into pieces) and `write` (store
them). `presets` answer from the stored rows, with the help of `code_graph`.
"""
