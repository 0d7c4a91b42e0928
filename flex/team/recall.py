"""A team as a source of recall: the pulled records that bear on a prompt. Only a team's machines import this."""

from __future__ import annotations

import apsw

from flex.base.errors import FlexError
from flex.query.own_project import OwnProject
from flex.search.scorer.excerpt import excerpt
from flex.search.scorer.request import Recalled
from flex.search.scorer.scores import AMONG, READ_CHARACTERS, Candidates, Match, is_relevant, numbers_in, score_terms
from flex.team.project_filter import in_project
from flex.text import fence
from flex.text.fence import Item, key_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.base.home import Home
    from flex.search.scorer.request import Request, Settings
    from flex.search.scorer.similarity import Similarity
    from flex.search.scorer.terms import Term

SHORTLIST = 20
"""This many records are read for their words, and as many for their vectors."""
MOST = 3
CHARACTERS = 450
NEAR_BEST = 0.6
NOTE_COVER = 0.3
"""Somebody chose to keep a note, so two specific words and this share of the prompt are enough."""
REST = " (whole: @full in the cell {})"

_RECORDS = f"""SELECT n, id, iif(kind = 'note', kind, coalesce(type, kind)), timestamp,
    substr(content, 1, {READ_CHARACTERS}) FROM _raw_records JOIN _raw_chunks USING (n) WHERE n {AMONG}"""
_AUTHOR = "SELECT author || '/' || machine FROM _raw_records WHERE n = ?"


def recall(request: Request, room: int, given: set[str]) -> Recalled:
    """Return excerpts that fill at most `room` characters, leaving out the texts whose keys are `given`."""
    query = request.query
    if not query.has_subject or request.settings.excluded_projects().may_hold(request.project_folder):
        return Recalled([])
    records = open_records(request.settings)
    if records is None:
        return Recalled([])
    try:
        folders = [request.project_folder] if request.project_folder else request.caller.confined_to
        allow_records(request.home, records, folders, _bound_domains(request, records.db))
        similarity = similarity_to(request.home, records, query.text) if request.use_vectors else None
        matches, weights = closest(records, query.terms, similarity, SHORTLIST)
        fitting = _fitting(request, matches, records.count, given)
        items = _items(records, fitting if request.whole else fitting[:MOST], weights, room)
        return Recalled(items, left_out=len(fitting) - len(items))
    except (FlexError, apsw.Error, UnicodeError):
        # This machine's own memory is still recalled. `flex health` says what is wrong.
        return Recalled([])
    finally:
        records.db.close(force=True)


def open_records(settings: Settings) -> Candidates | None:
    """Return the team cell, if the host may read it. The caller closes its `db`."""
    for cell, db in settings.open_cells("team").items():
        return Candidates(cell, db)
    return None


def allow_records(
    home: Home,
    records: Candidates,
    folders: list[str] | None,
    domains: list[str] | None,
    further: list[tuple[str, str | float]] | None = None,
) -> None:
    """Make candidates of the records in these folders' projects and these domains. None means no limit.

    `further` has more conditions on `_raw_records`, each with its one bound value.
    """
    # What this machine shared is recalled from its original.
    conditions = ["NOT original_here"]
    values: list[str | float] = []
    if folders is not None:
        conditions.append(in_project(OwnProject(home, folders)))
    if domains is not None:
        conditions.append(f"(domain IS NULL OR domain IN ({', '.join('?' * len(domains))}))")
        values += domains
    for condition, value in further or ():
        conditions.append(condition)
        values.append(value)
    select = f"SELECT group_concat(n) FROM _raw_records WHERE {' AND '.join(conditions)}"
    records.allow_only(numbers_in(records.db.execute(select, values).get))


def similarity_to(home: Home, records: Candidates, text: str) -> Similarity | None:
    if not records.count:
        return None
    from flex.search.scorer.similarity import Similarity

    return Similarity.if_available(home, [records], text)


def closest(
    records: Candidates, terms: list[Term], similarity: Similarity | None, count: int
) -> tuple[list[Match], list[float]]:
    """Return the records that lead by words or by vectors, measured, and the weights of the terms."""
    scores = score_terms(terms, [records])[records]
    numbers = list(scores.best(count))
    if similarity:
        numbers += similarity.nearest(records, count)
    matches = [Match(*row) for row in records.db.execute(_RECORDS, (str(numbers),))]
    for match in matches:
        scores.measure(match)
    if similarity:
        similarity.measure(records, matches)
    return matches, scores.weights


def _bound_domains(request: Request, db: apsw.Connection) -> list[str] | None:
    """Return the domains that config.toml keeps the caller to. It is slow to read, so only if a record has one."""
    if not db.execute("SELECT 1 FROM _raw_records WHERE domain > '' LIMIT 1").get:
        return None
    from flex.notes.visibility.visible import bound_domains

    agent = (request.caller.identity or {}).get("agent")
    return bound_domains(request.home, {name.lower() for name in (request.caller.host, agent) if name})


def _fitting(request: Request, matches: list[Match], size: int, given: set[str]) -> list[Match]:
    """Return the distinct matches that are worth giving, the best first."""
    relevant = []
    for match in sorted(matches, key=lambda match: (-match.strength, match.id)):
        is_close_note = match.kind == "note" and match.specific_terms > 1 and match.cover >= NOTE_COVER
        if is_close_note or is_relevant(request.query, [match], size)[0]:
            relevant.append(match)
    by_key: dict[str, Match] = {}
    for match in relevant:
        if match.strength >= NEAR_BEST * relevant[0].strength:
            by_key.setdefault(key_of(match.text), match)
    return [match for key, match in by_key.items() if key not in given]


def _items(records: Candidates, matches: list[Match], weights: list[float], room: int) -> list[Item]:
    items = []
    for match in matches:
        author = records.db.execute(_AUTHOR, (match.n,)).get
        why = f"match {match.strength:.2f}"
        item = Item(match.id, f"team:{author}", match.kind, match.time, "", why, key_of(match.text))
        spare = min(CHARACTERS, room - fence.length(item))
        if len(match.text) <= spare:
            item.text = excerpt(match, weights, spare)
        elif spare >= 3 * len(REST):
            rest = REST.format(records.cell.name)
            item.text = excerpt(match, weights, spare - len(rest)) + rest
        else:
            break
        room -= fence.length(item)
        items.append(item)
    return items
