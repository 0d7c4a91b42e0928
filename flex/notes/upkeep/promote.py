"""Lifts a turn from history, or a personal note, to knowledge for a domain or the team; and shares a note."""

from __future__ import annotations

import os
from typing import Any

from flex import hosts
from flex.base.errors import FlexError, UsageError
from flex.cell import projects, registry
from flex.cell.cell import HISTORY
from flex.notes import stored
from flex.notes.compare import staleness
from flex.notes.files import writer
from flex.notes.files.note import Note
from flex.notes.remember import LONGEST, Draft, check_domain, remember
from flex.notes.stored import Stored
from flex.notes.visibility.visible import VisibleNotes, quoted
from flex.query import engine

_TURN = "SELECT id, type, content, host, session_id, timestamp FROM messages WHERE id = :id"


def promote(
    visible: VisibleNotes, id: str, tier: str | None, domain: str, text: str | None, tags: list[str]
) -> dict[str, Any]:
    """Promote the note or the message with that id. Without a tier it goes to its domain, or else to the team."""
    if tier is None:
        tier = "domain" if domain else "team"
    if tier == "domain" and not domain:
        if not (visible.domains and len(visible.domains) == 1):
            raise UsageError("say which domain it is for", hint="add --domain NAME")
        domain = visible.domains[0]
    check_domain(visible, domain)
    with writer.one_writer(visible):
        note = stored.lookup(visible, id)
        if note and text is not None:
            raise UsageError("--text rewords a turn from history", hint=f"use `flex remember --replaces {note.id}`")
        if note is None and text is None:
            note = _made_from(visible, id)
        if note:
            return _promote_note(visible, note, tier, domain, tags)
    return _promote_turn(visible, id, tier, domain, text, tags)


def share(visible: VisibleNotes, id: str, agent: str, notices: list[str], *, on: bool) -> dict[str, Any]:
    """Let that agent see the note, or with `on` off stop letting it."""
    name = agent.strip().lower()
    name = next((host.name for host in hosts.HOSTS.values() if name in host.aliases), name)
    if not name or "," in name:
        raise UsageError("name one agent", hint="give a host's name, or the FLEX_AGENT of an agent")
    with writer.one_writer(visible):
        note = stored.find(visible, id)
        others = [other for other in note.shared_with if other.lower() != name]
        was_shared = others != note.shared_with
        names = note.shared_with
        if on != was_shared:
            names = [*others, name] if on else others
            writer.edit(visible, note, shared_with=names)
    if not (on or was_shared):
        notices.append(f"it was not shared with {name}")
    if on and name not in hosts.HOSTS:
        notices.append(f"{name} is no host's name, so this holds for an agent that runs with FLEX_AGENT={name}")
    if on and note.scope != "session" and not note.domain:
        notices.append("this changes nothing yet: only a session's note or a domain's is kept from other agents")
    return {"id": note.id, "shared_with": names}


def _made_from(visible: VisibleNotes, message_id: str) -> Stored | None:
    """Return the note that an earlier promotion made of that message, where a new one would go."""
    made = stored.select(visible, f"fields ->> 'origin' = {quoted(message_id)} AND {visible.current()}")
    return next((note for note in made if note.scope == visible.default_scope), None)


def _promote_note(visible: VisibleNotes, note: Stored, tier: str, domain: str, tags: list[str]) -> dict[str, Any]:
    if note.status != "current":
        raise FlexError(f"the note {note.id} is {note.status}; nothing was changed", hint="promote the one in force")
    # The team reads the repository. A domain's agents may work in any project, so a user's note stays the user's.
    moves = note.scope == "session" or (note.scope == "user" and tier == "team")
    scope = visible.default_scope if moves else note.scope
    changes: dict[str, Any] = {
        "tier": tier,
        "domain": domain,
        "expires": None,
        "tags": list(dict.fromkeys([*note.tags, *tags])),
        "origin": note.origin or f"{note.scope} note",
    }
    is_unchanged = scope == note.scope and all(getattr(note, name) == value for name, value in changes.items())
    changes["updated"] = writer.now()
    notices: list[str] = []
    if scope == note.scope:
        path = note.file
        if not is_unchanged:
            writer.edit(visible, note, **changes)
    else:
        writer.check_allowed(visible, scope)
        if writer.holds_more(note):
            raise FlexError(
                f"{note.file} holds a secret or <private> text, which moving it would lose; nothing was changed",
                hint="take that out of the file first",
            )
        lifted = writer.read_whole(note)
        vars(lifted).update(changes, session="", project="", replaces=[], conflicts=[], distinct_from=[])
        if scope == "project":
            left_out = _make_paths_relative(visible, lifted)
            notices += [f"{path} is outside the repository, and is left out of its paths" for path in left_out]
        path = writer.create(visible, lifted, scope)
        writer.forget(visible, [note], for_good=False)
    done: dict[str, Any] = {
        "id": note.id,
        "action": "skipped" if is_unchanged else "promoted",
        "text": note.text,
        "file": path,
    }
    done |= {"scope": scope, "tier": tier, "origin": changes["origin"]}
    if notices:
        done["notices"] = notices
    return done


def _make_paths_relative(visible: VisibleNotes, note: Note) -> list[str]:
    """Return the paths that are left out: outside the repository they only tell a teammate about this machine."""
    tree = visible.places.tree or ""
    kept = {}
    left_out = []
    for path, digest in staleness.digests_of(note).items():
        whole = visible.home.expand(path)
        if projects.is_within(whole, [tree]):
            kept[os.path.relpath(whole, tree).replace(os.sep, "/")] = digest
        else:
            left_out.append(path)
    note.paths, note.digests = list(kept), list(kept.values())
    return left_out


def _promote_turn(
    visible: VisibleNotes, id: str, tier: str, domain: str, text: str | None, tags: list[str]
) -> dict[str, Any]:
    rows = []
    if registry.select_cells(visible.home, HISTORY):
        rows = engine.ask(visible.home, _TURN, cell=HISTORY, params={"id": id}, caller=visible.caller).rows
    if not rows:
        raise FlexError(
            f"there is no note or message {id!r} here; nothing was changed",
            hint="`flex notes list` and `flex search WORDS` show ids",
        )
    turn = rows[0]
    if text is None:
        text = turn["content"]
        if len(text) > LONGEST:
            raise FlexError(
                f"that message is over {LONGEST:,} characters, too long for a note; nothing was changed",
                hint="give the part that matters with --text",
            )
    fields = {"tier": tier, "domain": domain, "source": "history", "origin": turn["id"], "agent": turn["host"]}
    fields |= {"origin_session": turn["session_id"], "valid_from": turn["timestamp"]}
    done = remember(visible, Draft(text, tags, fields=fields))
    action = "promoted" if done["action"] == "added" else done["action"]
    return done | {"action": action, "tier": tier, "origin": turn["id"], "origin_session": turn["session_id"]}
