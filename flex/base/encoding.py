"""Reading a small text file as editors and shells save it."""


def decoded(raw: bytes, errors: str = "strict") -> str:
    """UTF-8 with or without a BOM, or the UTF-16 that Windows PowerShell writes."""
    return raw.decode("utf-16" if raw[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", errors)
