"""Numbers and names as people say them."""

TITLE_CHARACTERS = 100
"""A session's title is stored cut to this length."""


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def size(size_bytes: float) -> str:
    for unit in ("kB", "MB"):
        size_bytes /= 1000
        if size_bytes < 1000:
            decimals = 1 if size_bytes < 10 else 0
            return f"{size_bytes:.{decimals}f} {unit}"
    return f"{size_bytes / 1000:.1f} GB"


def compact(number: float) -> str:
    """Write a count in at most five characters, as in 1.2M."""
    for least, suffix in ((10**9, "B"), (10**6, "M"), (10**3, "k")):
        if number >= least:
            decimals = 1 if number < 100 * least else 0
            return f"{number / least:.{decimals}f}".removesuffix(".0") + suffix
    return f"{number:.0f}"


def dollars(cost: float | None, unpriced_requests: int = 0) -> str:
    """Write a cost. `?` is one that is not known, and `+` marks one that leaves out a model without a price."""
    if cost is None:
        return "?" if unpriced_requests else ""
    amount = "<$0.01" if 0 < cost < 0.005 else f"${cost:,.2f}"
    return f"{amount}+" if unpriced_requests else amount


def session_title(stored: str | None) -> str:
    """Return a title to show. One that was cut ends with a whole word and an ellipsis."""
    if not stored:
        return "Untitled session"
    if len(stored) != TITLE_CHARACTERS:
        return stored
    whole_words = stored.rpartition(" ")[0]
    if len(whole_words) > TITLE_CHARACTERS // 2:
        return f"{whole_words}…"
    return f"{stored[:-1]}…"


def listed(names: list[str]) -> str:
    """Join names as in a sentence: a, b and c."""
    if len(names) < 2:
        return "".join(names)
    return f"{', '.join(names[:-1])} and {names[-1]}"
