"""`flex notes status`: counts, the model, what is stale, and which scopes can be seen."""

from __future__ import annotations

from collections import Counter
from typing import Any

from flex.hosts import identity
from flex.notes import listing, vectors
from flex.notes.compare import pairs
from flex.notes.compare.staleness import why_stale
from flex.notes.files import committed
from flex.notes.files.pinned_model import pinned_model
from flex.notes.stored import Stored
from flex.notes.visibility import trust
from flex.notes.visibility.visible import VisibleNotes
from flex.vectors.model_files import locate
from flex.vectors.models import ModelError


def status(visible: VisibleNotes) -> dict[str, Any]:
    every = listing.notes(visible, past=True)
    current = [note for note in every if note.status == "current"]
    tracked = committed.tracked(visible, every)
    states = Counter(note.status for note in every)
    stale = {note.id: found for note in current if (found := why_stale(visible, note))}
    return {
        "notes": len(current),
        **{state: states[state] for state in ("replaced", "archived", "expired")},
        "uncommitted": sum(note.scope == "project" and note.id not in tracked for note in every),
        "kinds": dict(Counter(note.kind for note in current).most_common()),
        "tags": dict(Counter(tag for note in current for tag in note.tags).most_common()),
        "model": _model(visible, current),
        "stale": [{"id": id, "reason": "; ".join(why)} for id, why in stale.items()],
        "conflicts": pairs.conflicting(visible, current, pairs.candidates(current)),
        "warnings": visible.warnings(),
        "scopes": [_scope(visible, scope, current) for scope in ("session", "project", "user")],
        "enabled": trust.is_enabled(visible.home, visible.places.root),
        "withheld": listing.withheld(visible),
        "agent": visible.agent or None,
        "domains": visible.domains,
    }


def _model(visible: VisibleNotes, current: list[Stored]) -> dict[str, Any]:
    found: dict[str, Any] = {"name": None, "pinned": False, "without_vectors": len(current), "problem": None}
    try:
        model = vectors.chosen_model(visible)
        found |= {"name": model.name, "pinned": pinned_model(visible.places.tree) is not None}
        have = "SELECT n FROM _enrich_pinned WHERE revision = ?1"
        have += " UNION SELECT n FROM _enrich_passages WHERE ?1 = (SELECT value FROM _meta WHERE key = 'vec:revision')"
        had = {n for (n,) in visible.index.db.execute(have, (model.revision,))}
        found["without_vectors"] = sum(note.n not in had for note in current)
        if not (visible.index.cell.embed or found["pinned"]):
            raise ModelError("vectors are turned off", hint="`flex notes reindex` turns them on")
        locate(visible.home, model)
    except ModelError as error:
        found["problem"] = f"{error.message}; {error.hint}"
    return found


def _scope(visible: VisibleNotes, scope: str, current: list[Stored]) -> dict[str, Any]:
    is_visible = scope not in visible.hidden and (scope != "project" or visible.places.project is not None)
    count = len([note for note in current if note.scope == scope])
    return {"scope": scope, "visible": is_visible, "notes": count, "reason": _reason(visible, scope)}


def _reason(visible: VisibleNotes, scope: str) -> str:
    """Say why the scope can or cannot be seen from here."""
    places, home = visible.places, visible.home
    if scope in visible.hidden:
        return f"config.toml keeps them from {visible.caller.host}"
    if scope == "session" and visible.session.startswith(identity.TERMINAL):
        return "no agent session here, so session notes belong to this terminal"
    if scope == "session":
        return f"the environment names the session {visible.session}"
    if scope == "user":
        return f"your own, in {home.shorten(places.user)}, are seen everywhere"
    if places.project is None:
        return places.why_none
    given = "all" if trust.is_enabled(home, places.root) else "only those written here, until `flex notes enable`"
    return f"this repository keeps them in {home.shorten(places.project)}; the hook gives {given}"
