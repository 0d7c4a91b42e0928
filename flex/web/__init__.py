"""Cells of what web sources give: threads of items, fetched by a command or on the service's schedule."""
