"""Gets a passphrase without it ever being an argument, which other users and the shell's history could see."""

import getpass
import sys
from typing import Annotated

import typer

from flex.base.encoding import NotUtf8, decode
from flex.base.errors import FlexError
from flex.base.home import Home

VARIABLE = "FLEX_PASSPHRASE"

PassphraseFile = Annotated[
    str | None,
    typer.Option(
        "--passphrase-file", metavar="FILE", help=f"Take the passphrase from its first line; or set {VARIABLE}."
    ),
]
FILE_BYTES = 1_000_000
"""Only the first line counts, and the file may be a pipe."""


def is_given(home: Home, file: str | None) -> bool:
    return file is not None or VARIABLE in home.env


def obtain(home: Home, file: str | None, *, twice: bool = False) -> str:
    if file is not None:
        with open(home.expand(file), "rb") as source:
            raw = source.read(FILE_BYTES)
        try:
            # Bytes that are not UTF-8 count as they are, so the same file always opens the same export.
            text = decode(raw, errors="surrogateescape")
        except NotUtf8 as error:
            raise FlexError(f"{file} {error}", hint="then run this again; nothing was changed") from error
        passphrase = text.partition("\n")[0].removesuffix("\r")
    else:
        passphrase = home.env[VARIABLE] if VARIABLE in home.env else _ask(twice)
    if not passphrase:
        raise FlexError("the passphrase is empty; nothing was changed", hint="give one of several words")
    return passphrase


def _ask(twice: bool) -> str:
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        raise FlexError(
            "a passphrase is needed, and there is no terminal to ask on; nothing was changed",
            hint=f"give --passphrase-file FILE, or set {VARIABLE}",
        )
    try:
        passphrase = getpass.getpass("Passphrase: ", sys.stderr)
        if twice and passphrase and getpass.getpass("Passphrase again: ", sys.stderr) != passphrase:
            raise FlexError("the two passphrases differ; nothing was changed", hint="run it again")
    except EOFError:
        return ""
    return passphrase
