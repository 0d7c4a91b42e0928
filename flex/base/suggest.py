"""Hints for a name that was not found."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable


def nearest(name: str, names: Iterable[str], plural: str) -> str:
    """The near matches, if any, then all there are."""
    import difflib

    known = list(dict.fromkeys(names))
    wanted = name.lower()
    near = difflib.get_close_matches(wanted, known, n=3)
    near += [other for other in known if other not in near and len(wanted) > 2 and wanted in other][: 3 - len(near)]
    listed = f"{plural}: {', '.join(known)}"
    return f"did you mean {' or '.join(near)}? All {listed}" if near else listed
