"""Brings the catalogue up to date: the hosts' files always, and GitHub unless a query is waiting."""

import hashlib
import os
from collections import Counter

from flex.base.home import Home
from flex.catalogue import writer
from flex.catalogue.readers.files import Files
from flex.catalogue.readers.survey import survey
from flex.catalogue.readers.tool import Tool
from flex.cell import projects
from flex.cell.exclusions import excluded_projects
from flex.cell.refresh import Refreshed, Run
from flex.web.writer import note_provenance, one_line


def read(run: Run) -> Refreshed:
    added = _read_installed(run)
    if run.seconds is not None:
        return Refreshed(added, complete=True)
    # A query does not pay for the HTTP library.
    from flex.web.feeds.fetch import Fetcher
    from flex.web.sources.github_topics import SOURCE

    fetcher = Fetcher(run, "github", lambda: SOURCE, writer)
    fetcher.fetch_feeds()
    return Refreshed(added + fetcher.added, fetcher.complete)


def _read_installed(run: Run) -> int:
    files, db, excluded = Files(), run.db, excluded_projects(run.home)
    files.look(run.home.path("config.toml"))
    # Hosts hide their own variables from the servers that they start, so those of `flex init` are used.
    user = {"HOME": run.home.user, "USERPROFILE": run.home.user, "PATH": ""}
    hosts_home = Home(user | run.cell.options.get("variables", {}), run.home.platform)
    rows = _rows(survey(hosts_home, files, excluded.may_hold), files)
    with run.commit():
        if rows:
            note_provenance(db, public=False)
        added = sum(writer.write(db, "", row) for row in rows.values())
        stored = "SELECT n, id, path FROM _raw_chunks JOIN _raw_tools USING (n) WHERE scope != 'public'"
        # A file that cannot be read just now has not been emptied.
        unread = [writer.redacted_path(path) or "" for path in files.errors]
        unseen = [(n, path) for n, name, path in db.execute(stored) if name not in rows]
        gone = [n for n, path in unseen if not projects.is_within(path, unread)]
        writer.remove(db, gone)
        db.execute("DELETE FROM _sync_files")
        db.executemany(
            "INSERT INTO _sync_files (path, size, mtime_ns, error) VALUES (?, ?, ?, ?)",
            [
                (os.fsencode(path), state and state.st_size, state and state.st_mtime_ns, files.errors.get(path))
                for path, state in files.seen.items()
            ],
        )
    return added


def _rows(tools: list[Tool], files: Files) -> dict[str, writer.Row]:
    rows: dict[str, writer.Row] = {}
    taken: Counter[str] = Counter()
    for tool in tools:
        setting = tool.setting
        project = setting.project and hashlib.sha256(os.fsencode(setting.project)).hexdigest()[:8]
        steps = (setting.host, project, setting.plugin, tool.kind, tool.name)
        name = one_line("/".join(filter(None, steps))) or tool.kind
        taken[name] += 1
        if taken[name] > 1:
            name += f"~{taken[name]}"
        # A config's time says nothing of one entry in it.
        state = files.seen.get(tool.path or "") if tool.kind == "skill" else None
        rows[name] = writer.Row(name, tool, state and int(state.st_mtime))
    return rows
