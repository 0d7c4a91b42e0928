"""Numbers as people say them."""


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


def listed(names: list[str]) -> str:
    """Join names as in a sentence: a, b and c."""
    if len(names) < 2:
        return "".join(names)
    return f"{', '.join(names[:-1])} and {names[-1]}"
