"""The invisible characters that turn the direction of writing, with which a text can show other words than it holds."""

OVERRIDES = (0x202D, 0x202E)
"""These reverse even Latin letters. A text that has one is suspect, so a mark shows where it stood."""
EMBEDDINGS = (0x202A, 0x202B, 0x202C, *range(0x2066, 0x206A))
"""These reorder words and brackets. Honest Arabic and Hebrew have them too, and read well without."""

WITHOUT_TURNS = dict.fromkeys(EMBEDDINGS, "") | dict.fromkeys(OVERRIDES, "\ufffd")
"""A table for `str.translate`."""


def straightened(text: str) -> str:
    """Return the text without turns. For a long text, this is much quicker than the table."""
    for code, shown in WITHOUT_TURNS.items():
        text = text.replace(chr(code), shown)
    return text
