"""Notes: what a person or an agent decided is worth keeping. docs/notes.md describes them."""
