"""`flex notes status`."""

from __future__ import annotations

from collections import Counter
from typing import Any

from flex.hosts import identity
from flex.notes import committed, improve, listing, marks, meaning, pairs, trust
from flex.notes.pin import pinned_model
from flex.notes.stored import Stored
from flex.notes.visible import Sight
from flex.vectors.model_files import locate
from flex.vectors.models import ModelError


def status(sight: Sight) -> dict[str, Any]:
    every = listing.notes(sight, past=True)
    current = [note for note in every if note.status == "current"]
    tracked = committed.tracked(sight, every)
    states = Counter(note.status for note in every)
    stale = {note.id: found for note in current if (found := marks.stale(sight, note))}
    return {
        "notes": len(current),
        **{state: states[state] for state in ("replaced", "archived", "expired")},
        "uncommitted": sum(note.scope == "project" and note.id not in tracked for note in every),
        "kinds": dict(Counter(note.kind for note in current).most_common()),
        "tags": dict(Counter(tag for note in current for tag in note.tags).most_common()),
        "model": _model(sight, current),
        "stale": [{"id": id, "reason": "; ".join(why)} for id, why in stale.items()],
        "conflicts": improve.conflicting(sight, current, pairs.candidates(current)),
        "warnings": sight.warnings(),
        "scopes": [_scope(sight, scope, current) for scope in ("session", "project", "user")],
        "enabled": trust.is_enabled(sight.home, sight.places.root),
        "withheld": listing.withheld(sight),
        "agent": sight.agent or None,
        "domains": sight.domains,
    }


def _model(sight: Sight, current: list[Stored]) -> dict[str, Any]:
    found: dict[str, Any] = {"name": None, "pinned": False, "without_vectors": len(current), "problem": None}
    try:
        model = meaning.chosen_model(sight)
        found |= {"name": model.name, "pinned": pinned_model(sight.places.tree) is not None}
        have = "SELECT n FROM _enrich_pinned WHERE revision = ?1"
        have += " UNION SELECT n FROM _enrich_passages WHERE ?1 = (SELECT value FROM _meta WHERE key = 'vec:revision')"
        had = {n for (n,) in sight.index.db.execute(have, (model.revision,))}
        found["without_vectors"] = sum(note.n not in had for note in current)
        if not (sight.index.cell.embed or found["pinned"]):
            raise ModelError("vectors are turned off", hint="`flex notes reindex` turns them on")
        locate(sight.home, model)
    except ModelError as error:
        found["problem"] = f"{error.message}; {error.hint}"
    return found


def _scope(sight: Sight, scope: str, current: list[Stored]) -> dict[str, Any]:
    places, home = sight.places, sight.home
    if scope in sight.hidden:
        visible, why = False, f"config.toml keeps them from {sight.caller.host}"
    elif scope == "session":
        in_terminal = sight.session.startswith(identity.TERMINAL)
        visible, why = True, "no host names a session, so this terminal is one" if in_terminal else sight.session
        why = why if in_terminal else f"the environment names the session {why}"
    elif scope == "user":
        visible, why = True, f"your own, in {home.shorten(places.user)}, are seen everywhere"
    elif places.project is None:
        visible, why = False, places.why_none
    else:
        hook = "all" if trust.is_enabled(home, places.root) else "only those written here, until `flex notes enable`"
        visible, why = True, f"this repository keeps them in {home.shorten(places.project)}; the hook gives {hook}"
    return {"scope": scope, "visible": visible, "notes": sum(note.scope == scope for note in current), "reason": why}
