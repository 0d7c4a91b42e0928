"""Asks the user about each pair of notes that are alike. Only they can tell a restatement from a contradiction."""

import sys

from flex.cli.output import note
from flex.notes.stored import Stored
from flex.notes.upkeep import improve
from flex.notes.visible import VisibleNotes


def ask_about(visible: VisibleNotes, conflicts: list[improve.Step]) -> None:
    for step in conflicts:
        choices: dict[str, Stored | None] = {"b": None}
        question = "[b]oth hold, [q]uit asking, or Enter to leave them:"
        first, second = step.notes
        lasting = first.expires is None and second.expires is None
        if improve.can_be_one(first, second) and lasting:
            choices |= {"1": first, "2": second}
            question = f"Merge them into [1] or [2], {question}"
        note(f"\n1: {first.text.strip()}\n2: {second.text.strip()}\n{question}")
        reply = sys.stdin.readline()
        answer = reply.strip().lower()
        if not reply or answer == "q":
            return
        if answer in choices and not improve.choose(visible, step, choices[answer]):
            note("One of them has been replaced meanwhile; nothing was changed.")
