"""What travels between a node and a server. Each side decodes the other's bytes into these, limits included."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

MOST_BODY_BYTES = 4_000_000
MOST_WRITES = 500
MOST_CHARACTERS = 100_000
MOST_HITS = 100

MODEL = "minilm"
WIDTH = 384
"""Nodes make the vectors, all with that model, so a server needs none. One travels as little-endian float16."""

NAME = r"^[^\W_][\w.@+-]{0,63}\Z"
ID = r"^[^\s\x00-\x1f\x7f-\x9f]{1,200}\Z"

Name = Annotated[str, Meta(pattern=NAME)]
Id = Annotated[str, Meta(pattern=ID)]
Label = Annotated[str, Meta(max_length=300)]
Count = Annotated[int, Meta(ge=0, le=1 << 62)]
Vector = Annotated[bytes, Meta(min_length=2 * WIDTH, max_length=2 * WIDTH)]


class Entry(Struct, omit_defaults=True, frozen=True):
    """A note or a message: all that leaves a machine of it."""

    kind: Literal["note", "history"]
    text: Annotated[str, Meta(min_length=1, max_length=MOST_CHARACTERS)]
    type: Label | None = None
    timestamp: Annotated[int, Meta(ge=0, le=1 << 35)] | None = None
    project: Label | None = None
    repository: Label | None = None
    session_id: Label | None = None
    host: Label | None = None
    domain: Label | None = None
    tags: Annotated[tuple[Label, ...], Meta(max_length=50)] = ()


class Version(Struct, omit_defaults=True, frozen=True):
    """The last thing that one person wrote to a record from one machine."""

    editor: Name
    machine: Name
    counter: Count
    stamp: Count
    """When, in milliseconds by the server's clock."""
    entry: Entry | None = None
    """None in a tombstone, and in every other version of a deleted record."""
    deleted: bool = False


class Record(Struct, frozen=True):
    id: Id
    author: Name
    versions: Annotated[tuple[Version, ...], Meta(min_length=1)]
    """The winner first."""

    @property
    def head(self) -> Version:
        return self.versions[0]


class Write(Struct, omit_defaults=True):
    id: Id
    counter: Count
    """Grows with each write of its machine, which makes sending one twice harmless."""
    age: Count = 0
    """Milliseconds since it was made. A clock that is wrong still measures this rightly."""
    after: Count = 0
    """The newest stamp of the record that its machine had seen by then."""
    entry: Entry | None = None
    """None deletes."""
    vector: Vector | None = None
    as_admin: bool = False


class Push(Struct):
    machine: Name
    writes: Annotated[list[Write], Meta(max_length=MOST_WRITES)]
    mark: Label = ""
    """From the last receipt, so that the server can say if it has lost what it acknowledged."""


Outcome = Literal["stored", "lost", "stale", "deleted", "forbidden"]


class Ack(Struct, omit_defaults=True):
    outcome: Outcome
    counter: Count = 0
    """With `stale`: the counter to exceed."""


class Receipt(Struct):
    acks: list[Ack]
    mark: Label


class Page(Struct):
    records: list[Record]
    cursor: Label
    more: bool


class Search(Struct):
    text: Annotated[str, Meta(max_length=4000)] = ""
    vector: Vector | None = None
    limit: Annotated[int, Meta(ge=1, le=MOST_HITS)] = 10


class Hit(Struct):
    record: Record
    score: float


class Member(Struct, frozen=True):
    """Who a token stands for."""

    name: Name
    workspace: Name
    admin: bool


class Welcome(Struct):
    member: Member
    deployment: Label
    """Equal for all replicas of one database."""
