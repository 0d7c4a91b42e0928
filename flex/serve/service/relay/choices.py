"""Checks what `flex relay start` is asked for, before anything is stopped or opened."""

import re
import secrets

from flex.base.errors import FlexError, UsageError
from flex.base.home import Home
from flex.cell.cell import HISTORY
from flex.net import listening
from flex.query.caller import Access
from flex.query.engine import choose_cells
from flex.serve.service.relay import state

TOKEN_VARIABLE = "FLEX_RELAY_TOKEN"
SHORTEST_TOKEN = 16
_ORIGIN = re.compile(r"([a-z][a-z0-9+.-]*)://([a-z0-9._-]+|\[[0-9a-f:.]+\])(?::(\d{1,5}))?/?")
_DEFAULT_PORTS = {"http": "80", "https": "443"}


def cells(home: Home, given: list[str]) -> dict[str, str]:
    """Return the identity of each named cell.

    `history` becomes the cells that it stands for today, so that one built later is not shared unasked.
    """
    names = [name.strip() for listed in given for name in listed.split(",") if name.strip()]
    if not names:
        raise UsageError(
            "the relay serves only the cells that you name; nothing was started",
            hint=f"name each with --cell, as in `flex relay start --cell {HISTORY}`; `flex status` lists them",
        )
    chosen = [cell for name in names for cell in choose_cells(home, name, Access(home, None))[1]]
    return dict(sorted((cell.name, state.identity(cell)) for cell in chosen))


def origins(given: list[str]) -> list[str]:
    """Return the origins, spelt as a browser sends them."""
    spelt = []
    for origin in given:
        if not (found := _ORIGIN.fullmatch(origin.strip().lower())):
            raise UsageError(
                f"{origin!r} is not an origin", hint="give one as https://app.example.com, with no path or wildcard"
            )
        scheme, host, port = found.groups()
        if port in (None, _DEFAULT_PORTS.get(scheme)):
            spelt.append(f"{scheme}://{host}")
        else:
            spelt.append(f"{scheme}://{host}:{port}")
    return sorted(set(spelt))


def check_exposure(host: str, *, protected: bool) -> None:
    if listening.is_exposed(host) and not protected:
        raise FlexError(
            f"on {host}, the token and your history would cross the network unencrypted; nothing was started",
            hint="keep to 127.0.0.1 and put a tunnel in front, give --tls-cert and --tls-key, or add --behind-proxy",
        )


def tls(home: Home, certificate: str | None, key: str | None) -> tuple[str | None, str | None]:
    """Return the full paths of a certificate and its key, once they have been checked."""
    if certificate is not None:
        certificate = home.expand(certificate)
    if key is not None:
        key = home.expand(key)
    listening.check_certificate(certificate, key)
    return certificate, key


def token(home: Home, *, renew: bool) -> tuple[str, str | None]:
    """Return the hash to keep, and the token itself if it was made just now."""
    if (given := home.env.get(TOKEN_VARIABLE)) is not None:
        if renew:
            raise UsageError(f"--new-token and {TOKEN_VARIABLE} each choose the token", hint="use one of them")
        if not re.fullmatch(rf"[!-~]{{{SHORTEST_TOKEN},}}", given.strip()):
            raise FlexError(
                f"{TOKEN_VARIABLE} must be at least {SHORTEST_TOKEN} ASCII characters, without spaces",
                hint="unset it, and flex makes a token",
            )
        return listening.token_digest(given.strip()), None
    if not renew and (earlier := state.settings(home)):
        return earlier.token_sha256, None
    made = f"flexrelay_{secrets.token_urlsafe(32)}"
    return listening.token_digest(made), made
