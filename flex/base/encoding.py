"""Turns a file's bytes into text. flex guesses no encoding, since a short file is too often guessed wrongly."""


class NotUtf8(ValueError):
    """The message follows a file's name, and says what to do."""


def decode(data: bytes, *, errors: str = "strict", is_whole: bool = True) -> str:
    """Read UTF-8, or UTF-16 with a byte-order mark, as Windows PowerShell writes it. The mark is dropped.

    If `data` is not the whole file, it may end in the middle of a character.
    """
    # A hook that reads no file should not pay for this import.
    import webencodings

    try:
        text: str = webencodings.IncrementalDecoder(webencodings.UTF8, errors).decode(data, final=is_whole)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise NotUtf8(f"is not UTF-8 (line {line}); save it as UTF-8") from None
    return text
