"""Cells of what web sources give: threads of items, fetched by a command or on the service's schedule.

`feeds` asks one of the `sources` for pages of items, and hands each item to `writer`.
"""
