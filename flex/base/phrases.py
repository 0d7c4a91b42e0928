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


def listed(names: list[str]) -> str:
    """Join names as in a sentence: a, b and c."""
    if len(names) < 2:
        return "".join(names)
    return f"{', '.join(names[:-1])} and {names[-1]}"
