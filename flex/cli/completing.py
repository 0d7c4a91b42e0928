"""The values that a shell offers after a command or flag."""

from flex.base.errors import FlexError


def hosts() -> list[str]:
    from flex.hosts import HOSTS

    return list(HOSTS)


def cells() -> list[str]:
    from flex.base.home import Home
    from flex.cell import registry
    from flex.cell.cell import HISTORY

    try:
        found = registry.list_cells(Home())
    except (FlexError, OSError):
        # A message would land in the middle of the line being typed; the command itself will give it.
        return []
    names = [cell.name for cell in found]
    if any(cell.in_history for cell in found):
        names.append(HISTORY)
    return names
