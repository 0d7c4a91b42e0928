"""Folder cells, built and asked without starting a process."""

import flex as flex_api
from flex.base.home import Home
from flex.cell import modules
from flex.cell.refresh import refresh


def write(home, files, root="shop"):
    for name, content in files.items():
        home.write(f"{root}/{name}", content)
    return home / root


def build(root, name=None, **options):
    cell = modules.create(Home(), modules.Request("filesystem", name, str(root), embed=False, options=options))
    refresh(Home(), cell)
    return cell


def ask(text, *columns, cell="shop"):
    """The rows as tuples of those columns, or of all. One column gives plain values."""
    with flex_api.connect(cell) as opened:
        rows = [tuple(row[name] for name in columns or row) for row in opened.query(text)]
    return [row[0] if len(row) == 1 else row for row in rows]
