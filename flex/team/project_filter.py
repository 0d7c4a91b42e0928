"""Which team records belong to the project that an agent works in."""

import os

from flex.query.own_project import OwnProject


def in_project(own: OwnProject) -> str:
    """Return the SQL condition on `_raw_records` for a project. A name counts only where neither side has a remote."""
    tests = ["project IS NULL AND repository IS NULL AND kind = 'note'"]
    for place in own.places:
        if origin := place.origin:
            tests.append(f"repository = {_literal(origin)}")
        else:
            tests.append(f"repository IS NULL AND project = {_literal(os.path.basename(place.root))}")
    return f"({' OR '.join(tests)})"


def _literal(text: str) -> str:
    """Write text as SQL. A view takes no bound values, and no quote or NUL can break out of hex."""
    return f"CAST(x'{text.encode(errors='replace').hex()}' AS TEXT)"
