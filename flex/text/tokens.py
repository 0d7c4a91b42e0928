"""An estimate of what a text costs in a model's context."""

BYTES_PER_TOKEN = 3.5


def tokens_in_bytes(size: int) -> int:
    """Return about how many tokens `size` bytes of UTF-8 take."""
    return round(size / BYTES_PER_TOKEN)


def estimate_tokens(text: str) -> int:
    """Return about how many tokens a text takes. Only an empty text takes none."""
    if not text:
        return 0
    return max(1, tokens_in_bytes(len(text.encode(errors="replace"))))
