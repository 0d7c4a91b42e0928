"""The one error that users see."""

from __future__ import annotations

from flex.base.system import INSTALLER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable


class FlexError(Exception):
    """Says what happened and what was left alone; `hint` says what to do next."""

    def __init__(self, message: str, *, hint: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message}\nhint: {self.hint}" if self.hint else self.message


class UsageError(FlexError):
    """The command line itself is wrong: exit 2, not 1."""


class NewerFormatError(FlexError):
    """Stored data has a format version above the last that this flex knows."""

    def __init__(self, what: str, version: int) -> None:
        super().__init__(
            f"{what} was written by a newer flex (format {version}); it was left untouched",
            hint=f"upgrade flex by running {INSTALLER} again",
        )


def nearest(name: str, names: Iterable[str], plural: str) -> str:
    """Return the hint for a name that was not found: up to three near matches, then all the names that there are."""
    import difflib

    known = list(dict.fromkeys(names))
    wanted = name.lower()
    near = difflib.get_close_matches(wanted, known, n=3)
    if len(wanted) > 2:
        near += [other for other in known if wanted in other and other not in near]
    listed = f"{plural}: {', '.join(known)}"
    return f"did you mean {' or '.join(near[:3])}? All {listed}" if near else listed
