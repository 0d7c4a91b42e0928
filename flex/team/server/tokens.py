"""Who may use the server. A token is shown once, and only its hash is kept."""

import hmac
import re
import secrets
import time
from typing import Any

from flex.base import times
from flex.base.errors import FlexError, UsageError
from flex.net.listening import token_digest
from flex.team.protocol import NAME, Member
from flex.team.server.store import Store

_TOKEN = re.compile(r"flext_([0-9a-f]{16})[0-9a-f]{64}")


def create(store: Store, name: str, workspace: str, *, admin: bool) -> str:
    _check_names(name, workspace)
    identity = secrets.token_hex(8)
    token = f"flext_{identity}{secrets.token_hex(32)}"
    with store.transaction(write=True) as tx:
        row = (identity, token_digest(token), name, workspace, int(admin), int(time.time()), None)
        tx.insert("tokens", [row])
    return token


def revoke(store: Store, name: str, workspace: str | None) -> tuple[str, int]:
    """Revoke all of a person's tokens in one workspace. Return that workspace, and how many were still good."""
    _check_names(name, workspace)
    with store.transaction(write=True) as tx:
        known = [each for (each,) in tx.rows("SELECT DISTINCT workspace FROM tokens WHERE name = ? ORDER BY 1", name)]
        chosen = [each for each in known if workspace in (None, each)]
        if not chosen:
            where = f" in {workspace}" if workspace else ""
            raise FlexError(f"{name} has no token{where}", hint="`flex team token list` shows who has")
        if len(chosen) > 1:
            raise UsageError(f"{name} is in several workspaces", hint=f"give --workspace: {', '.join(chosen)}")
        update = "UPDATE tokens SET revoked = ? WHERE name = ? AND workspace = ? AND revoked IS NULL RETURNING id"
        revoked = tx.rows(update, int(time.time()), name, chosen[0])
        return chosen[0], len(revoked)


def listing(store: Store) -> list[dict[str, Any]]:
    with store.transaction() as tx:
        rows = tx.rows("SELECT name, workspace, admin, created, revoked FROM tokens ORDER BY workspace, name, created")
    return [
        {"name": name, "workspace": workspace, "admin": bool(admin)}
        | {"created_at": times.utc(created), "revoked_at": times.utc(revoked)}
        for name, workspace, admin, created, revoked in rows
    ]


def _check_names(*names: str | None) -> None:
    for name in names:
        if name is not None and not re.search(NAME, name):
            raise UsageError(
                f"{name!r} cannot name a person or a workspace", hint="use up to 64 letters, digits and . _ - @ +"
            )


def _identity_of(token: str) -> str | None:
    """Return the part that finds a token's row. It is no secret, so the look-up's time gives nothing away."""
    found = _TOKEN.fullmatch(token)
    return found[1] if found else None


def member_of(store: Store, token: str) -> Member | None:
    if not (identity := _identity_of(token)):
        return None
    with store.transaction() as tx:
        rows = tx.rows("SELECT hash, name, workspace, admin FROM tokens WHERE id = ? AND revoked IS NULL", identity)
    stored, name, workspace, admin = rows[0] if rows else ("-" * 64, "", "", 0)
    if not hmac.compare_digest(stored, token_digest(token)):
        return None
    return Member(name, workspace, bool(admin))
