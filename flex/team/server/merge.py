"""Decides what a write does to a record.

A record keeps the last version from each machine. The latest wins, and a tombstone beats them all for as long as the
machine that made it lets it stand.
"""

from msgspec.structs import replace

from flex.team.protocol import Ack, Member, Record, Version, Write

MOST_VERSIONS = 32


def merge(record: Record | None, write: Write, member: Member, machine: str, now: int) -> tuple[Record | None, Ack]:
    """Return the record as it is afterwards (the same object if nothing changes), and what to tell the writer."""
    if record and record.author != member.name and not (member.admin and write.as_admin):
        # Two people may well share one note, from their clones of a repository.
        return record, Ack("stored" if write.entry == record.head.entry else "forbidden")
    versions = record.versions if record else ()
    own = next((each for each in versions if (each.editor, each.machine) == (member.name, machine)), None)
    others = [each for each in versions if each is not own]
    buried = write.entry is not None and any(each.deleted for each in others)
    if record and own and write.counter <= own.counter:
        if write.counter == own.counter and (buried or write.entry == own.entry):
            return record, _verdict(record, write)
        return record, Ack("stale", own.counter)
    if record and buried and not (own and own.deleted):
        return record, Ack("deleted")

    seen = min(write.after, max((each.stamp for each in versions), default=0))
    stamp = max(now - write.age, seen + 1, own.stamp + 1 if own else 0)
    entry = None if buried else write.entry
    new = Version(member.name, machine, write.counter, stamp, entry, deleted=write.entry is None)
    if new.deleted:
        others = [replace(each, entry=None) for each in others]
    ranked = sorted([new, *others], key=_rank, reverse=True)[:MOST_VERSIONS]
    merged = Record(write.id, record.author if record else member.name, tuple(ranked))
    return merged, _verdict(merged, write)


def _rank(version: Version) -> tuple[bool, bool, int, str, str]:
    return version.deleted, version.entry is not None, version.stamp, version.machine, version.editor


def _verdict(record: Record, write: Write) -> Ack:
    if write.entry == record.head.entry:
        return Ack("stored")
    return Ack("deleted" if record.head.deleted else "lost")
