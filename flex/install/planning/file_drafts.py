"""One file while a plan is made: its text in memory, and our claims on it. Nothing here writes."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

from flex.install.formats.document import Document, digest
from flex.install.formats.markdown import Markdown, lines_of
from flex.install.formats.syntax import KeyPath, Unfit
from flex.install.planning import hook_entries, server_entries
from flex.install.planning.diff import words_of
from flex.install.planning.edits import MARKDOWN, WHOLE, Block, Edit, File, Item, Key, Setting
from flex.install.storage import disk
from flex.install.storage.backups import Backups
from flex.install.storage.ledger import Claim, Made, Record

State = Literal["intact", "edited", "broken", "missing", "foreign"]
"""`edited` by the user but sound; `broken` but still ours; `foreign`: something else now has its name."""


class NameTaken(Unfit):
    """The user has a server of their own under the name that we need."""


@dataclass
class Draft(ABC):
    path: str
    record: Record
    backups: Backups
    notices: list[str] = field(default_factory=list)
    ours: set[str] = field(default_factory=set)
    """The values that we put in or take out. A config's diff shows no others."""

    def __post_init__(self) -> None:
        self.before = disk.read(self.path)

    @abstractmethod
    def state(self, claim: Claim) -> State: ...

    @abstractmethod
    def put(self, edit: Any, wanted: Claim, held: Claim | None, *, force: bool) -> Claim | None:
        """Bring in what is not there as `wanted`. Returns the claim that now holds, if any."""

    @abstractmethod
    def take_out(self, claim: Claim) -> None: ...

    @abstractmethod
    def finish(self) -> bytes | None:
        """Return the file's next content, or None for no file. Call it once: it brings the record up to date."""

    def inherit(self, claim: Claim) -> None:
        """Take over what a flex elsewhere wrote. What held it goes too, once it is empty."""
        self.record.created = True

    def held(self, wanted: Claim) -> Claim | None:
        """Return our claim on the same thing as `wanted`, if the record has one."""
        return next((claim for claim in self.record.claims if claim.identity == wanted.identity), None)

    def release(self, claim: Claim) -> None:
        """Give up the claim, and take its thing out unless the user had it first."""
        self.record.claims.remove(claim)
        if not claim.borrowed:
            self.take_out(claim)
        elif self.state(claim) != "missing" and claim.kind != "setting":
            self.notices.append(f"{self.record.named}: left {describe(claim)}, which was there before the install")


class _TextDraft(Draft):
    """A file that the user writes too."""

    text: Document | Markdown

    def __post_init__(self) -> None:
        super().__post_init__()
        self.text = (
            Markdown(self.before) if self.record.syntax == MARKDOWN else Document(self.record.syntax, self.before)
        )
        self._meaning = self.text.meaning()

    def finish(self) -> bytes | None:
        record, after = self.record, self.text.encode()
        if record.created and not record.claims and self.text.is_blank() and self.before is not None:
            return None
        if after == (self.before or b""):
            return self.before
        if self.before is None or digest(self.before) != record.written:
            record.versions = {}
        was, now = digest(self._meaning), digest(self.text.meaning())
        if now != was and (earlier := record.versions.get(now)):
            # Nobody else has written since that version, so its bytes are the exact undo.
            exact = self.backups.get(earlier)
            after = after if exact is None else exact
        if self.before is None:
            record.created = True
        else:
            record.versions.setdefault(was, self.backups.add(self.before))
        record.written = digest(after)
        return after

    def _keep_copy(self, what: str) -> None:
        copy = self.backups.keep(self.path, self.before or b"")
        self.notices.append(f"{self.record.named}: {what}; the file as it was is kept at {copy}")


class ConfigDraft(_TextDraft):
    """A JSON, TOML or YAML config."""

    text: Document

    def state(self, claim: Claim) -> State:
        self.text.check(claim.at, is_list=claim.kind == "item")
        value = self.text.get(claim.at)
        if claim.kind == "item":
            if claim.digest in map(digest, value or ()):
                return "intact"
            return "edited" if set(claim.marks) & set(hook_entries.marks(value)) else "missing"
        if value is None:
            return "missing"
        if digest(value) == claim.digest:
            return "intact"
        if claim.kind == "setting":
            return "edited"
        if not set(claim.marks) & set(server_entries.marks(value)):
            return "foreign"
        return "broken" if server_entries.is_broken(value, claim.parts) else "edited"

    def put(self, edit: Key | Item | Setting, wanted: Claim, held: Claim | None, *, force: bool) -> Claim | None:
        value = self.text.get(edit.at)
        self.ours.update(words_of(edit.value))
        if held:
            self._note_ours(held)
        if isinstance(edit, Item):
            if wanted.marks and not hook_entries.allows(value, edit.value):
                # The hooks behind an entry that is there have come to need more tools or more time.
                self._drop_hooks(wanted)
            if self.state(wanted) == "missing":
                self._note_made(edit.at, is_list=True)
                add = self.text.prepend if edit.goes_first else self.text.append
                add(edit.at, edit.value)
        elif value is None:
            self._note_made(edit.at, is_list=False)
            self.text.put(edit.at, edit.value)
        elif isinstance(edit, Setting):
            if not edit.replaces:
                return held
            wanted.replaced = self.backups.add(self.before or b"")
            self.text.put(edit.at, edit.value)
            if value:
                self.notices.append(f"{edit.path}: {'.'.join(edit.at)} was {value}; uninstalling gives it back")
        elif held and self.state(held) != "foreign":
            merged = server_entries.merge(value, held.parts, edit.value)
            if force and server_entries.additions(value, held.parts):
                merged = edit.value
                self._keep_copy(f"--force undid your changes to {describe(wanted)}")
            elif server_entries.loses_launch(value, held.parts, merged):
                self._keep_copy(f"{describe(wanted)} started a command that flex had not written, and was reset")
            if digest(merged) == digest(value):
                wanted.borrowed = held.borrowed
            else:
                self.text.put(edit.at, merged)
        elif force:
            wanted.replaced = self.backups.add(self.before or b"")
            self.text.put(edit.at, edit.value)
            self.notices.append(f"{edit.path}: replaced your own '{edit.at[-1]}' server; uninstalling brings it back")
        else:
            raise NameTaken(f"already has a '{edit.at[-1]}' server that flex did not write")
        return wanted

    def take_out(self, claim: Claim) -> None:
        state, value = self.state(claim), self.text.get(claim.at)
        self._note_ours(claim)
        if state == "foreign":
            self.notices.append(f"{self.record.named}: left {describe(claim)}, which is no longer the one flex wrote")
            if claim.replaced and (earlier := self.backups.get(claim.replaced)):
                copy = self.backups.keep(self.path, earlier)
                self.notices.append(f"{self.record.named}: the entry that --force replaced is kept in {copy}")
        elif claim.kind == "item" and claim.marks:
            self._drop_hooks(claim)
        elif claim.kind == "item":
            if state == "intact":
                copies = [index for index, one in enumerate(value) if digest(one) == claim.digest]
                self.text.drop(claim.at, copies[-1])
        elif claim.kind == "setting":
            self._unset(claim, state)
        else:
            if state != "missing" and (added := server_entries.additions(value, claim.parts)):
                self._keep_copy(f"{describe(claim)} went with your changes to it ({', '.join(added)})")
            if self.before is not None and (theirs := self._replaced(claim)) is not None:
                self.text.put(claim.at, theirs)
            elif state != "missing" and Made(claim.at, was_null=True) in self.record.made:
                self.text.put(claim.at, None)
            elif state != "missing":
                self.text.remove(claim.at)
        self._prune()

    def inherit(self, claim: Claim) -> None:
        super().inherit(claim)
        container = claim.at if claim.kind == "item" else claim.at[:-1]
        parents = [Made(container[:depth]) for depth in range(1, len(container) + 1)]
        self.record.made = list(dict.fromkeys(self.record.made + parents))

    def _drop_hooks(self, claim: Claim) -> None:
        """Every copy goes: merging two machines' dotfiles can leave an entry there twice."""
        for index, entry in reversed(list(enumerate(self.text.get(claim.at) or ()))):
            if not hook_entries.without([entry], claim.marks):
                self.text.drop(claim.at, index)
        left = self.text.get(claim.at)
        if set(claim.marks) & set(hook_entries.marks(left)):
            self.text.put(claim.at, hook_entries.without(left, claim.marks))

    def _note_ours(self, claim: Claim) -> None:
        value = self.text.get(claim.at)
        candidates = value if isinstance(value, list) else [value]
        self.ours.update(words_of([one for one in candidates if digest(one) == claim.digest]))

    def _unset(self, claim: Claim, state: State) -> None:
        if state != "intact":
            return
        # The `version` of a file that we made is needed by whatever the user has added to that file.
        if len(claim.at) == 1 and self.record.created and len(self.text.data) > 1:
            return
        theirs = self._replaced(claim)
        if theirs is not None or Made(claim.at, was_null=True) in self.record.made:
            self.text.put(claim.at, theirs)
        else:
            self.text.remove(claim.at)

    def _replaced(self, claim: Claim) -> Any:
        """Return the user's value that the claim took the place of, or None."""
        if not claim.replaced:
            return None
        earlier = self.backups.get(claim.replaced)
        if earlier is None:
            self.notices.append(f"{self.record.named}: the backup of the entry that --force replaced is gone")
        return Document(self.record.syntax, earlier).get(claim.at)

    def _note_made(self, at: KeyPath, *, is_list: bool) -> None:
        """Record the maps and lists on the way to `at` that are about to be made for us."""
        for depth in range(1, len(at) + 1):
            path = at[:depth]
            was_null = self.text.has(path)
            if self.text.get(path) is None and (path != at or is_list or was_null):
                others = [made for made in self.record.made if made.at != path]
                self.record.made = [*others, Made(path, was_null)]

    def _prune(self) -> None:
        """Leave no empty shell that we made."""
        for made in sorted(self.record.made, key=lambda made: -len(made.at)):
            if any(claim.at[: len(made.at)] == made.at for claim in self.record.claims):
                continue
            self.record.made.remove(made)
            if self.text.get(made.at) in ({}, []):
                if made.was_null:
                    self.text.put(made.at, None)
                else:
                    self.text.remove(made.at)


class MarkdownDraft(_TextDraft):
    """An instructions file, in which our part is a block between markers."""

    text: Markdown

    def state(self, claim: Claim) -> State:
        lines = self.text.get(claim.at[0])
        if lines is None:
            return "missing"
        return "intact" if block_digest(lines) == claim.digest else "edited"

    def put(self, edit: Block, wanted: Claim, held: Claim | None, *, force: bool) -> Claim:
        if self.state(held or wanted) == "edited":
            if held and not force:
                self.notices.append(f"{edit.path}: kept the {edit.name} block as you edited it; --force rewrites it")
                return held
            self._keep_copy(f"rewrote the {edit.name} block")
        self.text.put(edit.name, lines_of(edit.text))
        return wanted

    def inherit(self, claim: Claim) -> None:
        super().inherit(claim)
        if self.state(claim) == "edited":
            # Another version of the bundle wrote it, or a teammate changed it; there is no telling which.
            self._keep_copy(f"{describe(claim)} was not this version's")
            claim.digest = block_digest(self.text.get(claim.at[0]) or ())

    def take_out(self, claim: Claim) -> None:
        # A merge can leave the block there twice.
        edited = [lines for lines in self.text.copies(claim.at[0]) if block_digest(lines) != claim.digest]
        theirs = [
            line for lines in edited for line in lines if line.strip() and digest(line.split()) not in claim.parts
        ]
        if theirs:
            self.notices.append(f"{self.record.named}: kept the lines that you wrote inside {describe(claim)}")
        self.text.remove(claim.at[0], theirs)


class WholeDraft(Draft):
    """A file that is wholly ours, such as a skill's."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._content = self.before
        self.executable = False

    def state(self, claim: Claim) -> State:
        if self._content is None:
            return "missing"
        return "intact" if content_digest(self._content) == claim.digest else "edited"

    def put(self, edit: File, wanted: Claim, held: Claim | None, *, force: bool) -> Claim | None:
        if self._content is not None and not (held and self.state(held) == "intact"):
            if not force:
                why = "you edited it" if held else "flex did not write it"
                self.notices.append(f"kept {edit.path} because {why}; --force replaces it")
                return held
            if held:
                copy = self.backups.keep(self.path, self._content)
                self.notices.append(f"replaced {edit.path}; your version is kept at {copy}")
            else:
                wanted.replaced = self.backups.add(self._content)
                self.notices.append(f"replaced your own {edit.path}; uninstalling brings it back")
        self._content = edit.content
        self.executable = edit.executable and not wanted.replaced
        return wanted

    def take_out(self, claim: Claim) -> None:
        earlier = self.backups.get(claim.replaced) if claim.replaced else None
        if self.state(claim) != "edited":
            self._content = earlier
            return
        self.notices.append(f"kept {self.record.named} because you edited it")
        if earlier is not None:
            self.notices.append(f"the file that --force replaced is kept at {self.backups.keep(self.path, earlier)}")

    def overwrite(self, content: bytes | None) -> None:
        self._content = content

    def finish(self) -> bytes | None:
        return self._content


def open_draft(path: str, record: Record, backups: Backups) -> Draft:
    if record.syntax == WHOLE:
        return WholeDraft(path, record, backups)
    if record.syntax == MARKDOWN:
        return MarkdownDraft(path, record, backups)
    return ConfigDraft(path, record, backups)


def claim_for(edit: Edit) -> Claim:
    """Return the claim that the ledger would hold once the edit is made."""
    match edit:
        case Key():
            parts, marks = server_entries.parts(edit.value), server_entries.marks(edit.value)
            return Claim("key", edit.at, digest(edit.value), parts=parts, marks=marks)
        case Item():
            return Claim("item", edit.at, digest(edit.value), marks=hook_entries.marks([edit.value]), role=edit.role)
        case Setting():
            return Claim("setting", edit.at, digest(edit.value))
        case Block():
            lines = {digest(line.split()): "" for line in lines_of(edit.text)}
            return Claim("block", (edit.name,), block_digest([edit.text]), parts=lines)
        case File():
            return Claim("file", (), content_digest(edit.content))


def describe(claim: Claim) -> str:
    return {
        "key": f"the entry {'.'.join(claim.at)}",
        "item": f"the element of {'.'.join(claim.at)}",
        "setting": f"the setting {'.'.join(claim.at)}",
        "block": f"the {''.join(claim.at)} block",
        "file": "the file",
    }[claim.kind]


def block_digest(lines: Iterable[str]) -> str:
    """Return the digest of a block's words alone, since formatters wrap lines anew."""
    return digest(" ".join(lines).split())


def content_digest(content: bytes) -> str:
    # git may check a committed skill out with other line ends.
    return digest(content.replace(b"\r\n", b"\n"))
