"""A repository's word index, kept in flex's cache. It holds no text, and can be deleted at any time."""

from __future__ import annotations

import contextlib
import hashlib
import os
import time
from collections.abc import Callable, Sequence

import apsw

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.cell import store
from flex.cell.redaction_version import RULES_VERSION
from flex.cell.transactions import writing
from flex.folders.parse.languages import language_of
from flex.folders.walk.listing import Listing
from flex.locate import fields
from flex.locate.fields import Fields
from flex.locate.order import likeliest_first
from flex.locate.regions import Region, is_minified
from flex.locate.repository import Repository, Source, Unavailable
from flex.text.words import TOKENIZER

FORMAT = 2
"""Part of the file's name. Raise it when the schema, the regions or the fields change."""
_ENDING = f"{FORMAT}-rules{RULES_VERSION}.db"
LARGEST_FILE = 1 << 20
UNUSED_DAYS = 30
COMMIT_SECONDS = 0.5
CONSTRUCTOR = "constructor"

_Row = tuple[tuple[int, int, str, float], Fields]
_COLUMNS = ", ".join(Fields._fields)
_SCHEMA = f"""
CREATE TABLE IF NOT EXISTS files (file INTEGER PRIMARY KEY, path BLOB UNIQUE, stamp TEXT, digest BLOB, role TEXT);
CREATE TABLE IF NOT EXISTS regions (
    region INTEGER PRIMARY KEY AUTOINCREMENT, file INTEGER, first INTEGER, last INTEGER, kind TEXT, substance REAL,
    {", ".join(f"{name}_words INTEGER" for name in Fields._fields)}
);
CREATE INDEX IF NOT EXISTS regions_by_file ON regions (file);
CREATE TABLE IF NOT EXISTS names (name TEXT, qualified TEXT, file INTEGER);
CREATE INDEX IF NOT EXISTS names_by_name ON names (name);
CREATE INDEX IF NOT EXISTS names_by_file ON names (file);
CREATE TABLE IF NOT EXISTS vectors (digest BLOB PRIMARY KEY, vector BLOB);
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(
    {_COLUMNS}, content='', contentless_delete=1, tokenize='{" ".join(TOKENIZER)}'
);
CREATE VIRTUAL TABLE IF NOT EXISTS occurrences USING fts5vocab(words, instance);
"""


class Budget:
    """The time that one scan has for listing, reading and indexing files."""

    def __init__(self, seconds: int, cancelled: Callable[[], bool] | None = None) -> None:
        self.seconds, self.cancelled = seconds, cancelled
        self.ran_out = False
        self.renew()

    def renew(self) -> None:
        self.deadline = time.monotonic() + self.seconds

    def is_spent(self) -> bool:
        """Return whether the time is up. Ask only when there is work left, since a yes marks the scan as cut short."""
        if self.cancelled is not None and self.cancelled():
            raise FlexError("the query was cancelled")
        spent = time.monotonic() >= self.deadline
        self.ran_out |= spent
        return spent


class Index:
    def __init__(self, repository: Repository, path: str | None, budget: Budget) -> None:
        """Open the index. Without a `path` it lives in memory."""
        self.repository, self.budget = repository, budget
        self._listing: Listing | None = None
        self.pending: list[str] = []
        """The listed files that are not indexed as they are now."""
        self.db = apsw.Connection(path or ":memory:")
        try:
            self.db.set_busy_timeout(store.BUSY_MS)
            self.db.pragma("temp_store", "memory")
            self.db.pragma("synchronous", "normal")
            if not self.db.table_exists("main", "occurrences"):
                self.db.pragma("journal_mode", "wal")
                with writing(self.db):
                    self.db.execute(_SCHEMA)
        except BaseException:
            self.db.close()
            raise

    @property
    def listing(self) -> Listing:
        """The repository's files, listed when first needed. A query for an exact path never needs them."""
        return self._listing or self.survey()

    def survey(self) -> Listing:
        """List the files, and drop what has changed or gone: nothing stale is ever searched."""
        self._listing = self.repository.listing(self.budget.deadline)
        self.budget.ran_out |= not self.listing.complete
        listed = self.listing.files
        waiting, outdated = dict.fromkeys(listed), []
        for file, stored, stamp in self.db.execute("SELECT file, path, stamp FROM files"):
            path = os.fsdecode(stored)
            if path in listed and stamp == str(listed[path]):
                del waiting[path]
            elif path in listed or self.listing.complete:
                outdated.append(file)
        if outdated:
            with writing(self.db):
                for file in outdated:
                    self._remove(file)
        self.pending = list(waiting)
        return self.listing

    def catch_up(self, words: Sequence[str] = (), holding: str | None = None) -> None:
        """Index pending files while the budget lasts, first those that look likeliest for these `words`.

        With `holding`, only the files that have that text, which is all that finding a name needs.
        """
        sizes = self.listing.files
        pending = {path: sizes[path][0] for path in self.pending}
        waiting = likeliest_first(self.repository.root, pending, words, self.budget.seconds)
        waiting.reverse()
        passed = []
        while waiting and not self.budget.is_spent():
            # Parsing happens outside the transaction, so that another flex never waits long for this one.
            batch, until = [], time.monotonic() + COMMIT_SECONDS
            while waiting and time.monotonic() < until and not self.budget.is_spent():
                path = waiting.pop()
                if holding and not self.repository.holds(path, holding):
                    passed.append(path)
                else:
                    source = self._read(path)
                    batch.append((path, source, _rows(source) if source else []))
            with writing(self.db):
                for path, source, rows in batch:
                    self._add(path, source, rows)
        self.pending = waiting + passed

    def progress(self) -> str:
        if self.pending and self.listing.complete:
            done = len(self.listing.files) - len(self.pending)
            return f"{done:,} of {len(self.listing.files):,} files are indexed, and the next question carries on"
        return "search a smaller folder, or raise scan_seconds under [locate] in config.toml"

    def names(self) -> list[str]:
        return [name for (name,) in self.db.execute("SELECT DISTINCT name FROM names")]

    def forget(self, path: str) -> None:
        with writing(self.db):
            self._remove_path(path)

    def unreadable(self) -> list[str]:
        return sorted(self._listing.unreadable) if self._listing else []

    def not_utf8(self) -> list[str]:
        """Return the files of code or prose that cannot be searched until they are saved as UTF-8."""
        if not self._listing:
            return sorted(self.repository.not_utf8)
        for (stored,) in self.db.execute("SELECT path FROM files WHERE digest IS NULL"):
            path = os.fsdecode(stored)
            if language_of(path) and path in self._listing.files:
                # The index does not keep why a file has no text, and reading it again tells.
                self._read(path)
        return sorted(self.repository.not_utf8)

    def too_large(self) -> list[str]:
        return [
            path
            for path, stamp in self.listing.files.items()
            if stamp[0] > LARGEST_FILE and language_of(path) and fields.role_of(path) != fields.GENERATED
        ]

    def defining(self, name: str) -> list[tuple[str, str]]:
        """Return the path and the qualified name of each definition of this name."""
        rows = self.db.execute("SELECT path, qualified FROM names JOIN files USING (file) WHERE name = ?", (name,))
        return [(os.fsdecode(path), qualified) for path, qualified in rows]

    def _read(self, path: str) -> Source | None:
        if self.listing.files[path][0] > LARGEST_FILE:
            return None
        try:
            return self.repository.read_listed(path)
        except Unavailable:
            return None

    def _add(self, path: str, source: Source | None, rows: list[_Row]) -> None:
        self._remove_path(path)
        role = fields.role_of(path)
        if source and role != fields.DOCUMENT and is_minified(source.text):
            role = fields.GENERATED
        known = (os.fsencode(path), str(self.listing.files[path]), source and source.digest, role)
        file = self.db.execute("INSERT INTO files VALUES (NULL, ?, ?, ?, ?) RETURNING file", known).get
        for place, texts in rows:
            lengths = [text.count(" ") + 1 if text else 0 for text in texts]
            self.db.execute(
                f"INSERT INTO regions VALUES (NULL, ?, ?, ?, ?, ?{', ?' * len(texts)})", (file, *place, *lengths)
            )
            self.db.execute(
                f"INSERT INTO words (rowid, {_COLUMNS}) VALUES (last_insert_rowid(){', ?' * len(texts)})",
                texts,
            )
        if source and rows:
            names = [(each.name, each.qualified, file) for each in source.regions.definitions if each.name]
            self.db.executemany("INSERT INTO names VALUES (?, ?, ?)", names)

    def _remove_path(self, path: str) -> None:
        if file := self.db.execute("SELECT file FROM files WHERE path = ?", (os.fsencode(path),)).get:
            self._remove(file)

    def _remove(self, file: int) -> None:
        self.db.execute("DELETE FROM words WHERE rowid IN (SELECT region FROM regions WHERE file = ?)", (file,))
        for table in ("regions", "names", "files"):
            self.db.execute(f"DELETE FROM {table} WHERE file = ?", (file,))


def _rows(source: Source) -> list[_Row]:
    rows, role = [], fields.role_of(source.path)
    for region, texts in fields.all_fields(source):
        spelled = Fields(*map(fields.words, texts))
        substance = fields.substance(role, texts.code, spelled.code)
        rows.append(((region.first, region.last, _kind(region), substance), spelled))
    return rows


def _kind(region: Region) -> str:
    return CONSTRUCTOR if region.name in ("__init__", "constructor") else region.kind


def cache_path(home: Home, root: str) -> str:
    """Return the path of a repository's index. Making a new one clears away those that have long lain unused."""
    folder = home.make("cache")
    digest = hashlib.sha256(os.fsencode(root)).hexdigest()[:16]
    path = os.path.join(folder, f"locate-{digest}-{_ENDING}")
    if not os.path.exists(path):
        for name in os.listdir(folder):
            other = os.path.join(folder, name)
            with contextlib.suppress(OSError):
                is_index = name.startswith("locate-") and name.endswith(".db")
                is_unused = time.time() - os.path.getmtime(other) > UNUSED_DAYS * 86_400
                if is_index and (is_unused or not name.endswith(_ENDING)):
                    store.remove_file(other)
        store.make_private(path)
    os.utime(path)
    return path
