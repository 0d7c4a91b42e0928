"""Notes: what a person or an agent decided is worth keeping. docs/notes.md describes them.

Each note is a Markdown file (files/), and the notes cell is only an index of those (index/). Every command, hook and
query starts from `VisibleNotes` (visibility/), which catches the index up and keeps it to what that caller may see.
remember.py writes a note, search.py finds notes, recall.py picks them for a prompt, and upkeep/ has the other commands.
"""
