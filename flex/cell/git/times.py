"""Asks git which commits were made at a time, as warily as `git.Repository` asks for the rest."""

from __future__ import annotations

import re

from flex.cell.git import Repository

_NEXT_COMMIT = re.compile(r"\x01(?=[0-9a-f]{40,64} \d+ \d+ )")


class MadeCommit:
    def __init__(self, listed: str) -> None:
        header, _, names = listed.partition("\0")
        self.sha, authored, committed, self.subject = header.split(" ", 3)
        self.authored = int(authored)
        self.committed = int(committed)
        self.files = names.strip("\n\0").split("\0")


class Timeline(Repository):
    def __enter__(self) -> Timeline:
        return self

    def made_during(self, spans: list[range]) -> list[MadeCommit]:
        """Return the commits of any branch that were written or committed in one of these spans of seconds."""
        tips = "".join(f"{tip}\n" for tip in {self.head, *self.references().values()})
        since = min(span.start for span in spans)
        times = ("log", "--ignore-missing", "--stdin", f"--max-age={since}", "--format=%H %at %ct")
        chosen = ""
        for line in self._run(*times, given=tips.encode()).decode().splitlines():
            sha, *moments = line.split()
            if any(int(moment) in span for moment in moments for span in spans):
                chosen += f"{sha}\n"
        if not chosen:
            return []
        options = ("--no-walk", "--stdin", "--root", "--name-only", "--no-renames", "-z", "--format=%x01%H %at %ct %s")
        listed = self._run("log", *options, given=chosen.encode()).decode(errors="replace")
        return [MadeCommit(each) for each in _NEXT_COMMIT.split(listed)[1:]]
