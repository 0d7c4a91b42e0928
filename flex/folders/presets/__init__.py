"""The presets of a folder cell: `.sql` files, and Python for those that follow the code graph."""
