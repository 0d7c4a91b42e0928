"""Claude Code's matchers, which choose the tools or causes that a hook in its format runs for."""

from flex.hosts.tools import kind_of

_LIST_SIGNS = "_- ,|"


def names_in(matcher: str) -> list[str] | None:
    """Return the names that a matcher lists, or None if Claude Code reads it as a regular expression."""
    if not all(sign in _LIST_SIGNS or (sign.isascii() and sign.isalnum()) for sign in matcher):
        return None
    return [name.strip() for name in matcher.replace(",", "|").split("|") if name.strip()]


def accepts(matcher: str, name: str) -> bool:
    if matcher in ("", "*"):
        return True
    if (names := names_in(matcher)) is not None:
        return name in names
    import re

    return bool(re.search(matcher, name))


def fault(matcher: str) -> str:
    """Return why the matcher cannot be used, or ""."""
    if matcher == "*" or names_in(matcher) is not None:
        return ""
    import re

    try:
        re.compile(matcher)
    except (re.error, ValueError, OverflowError, RecursionError) as error:
        return f"the matcher {matcher!r} is no regular expression that flex can read: {error}"
    return ""


def as_pattern(matcher: str) -> str:
    """Return a `--match` pattern that takes in, on every host, at least the calls that the matcher does."""
    kinds = [kind_of(name) for name in names_in(matcher) or ()]
    if "other" in kinds:
        return ""
    return "|".join(dict.fromkeys(kinds))
