"""Whether all that a cell holds came from public sources, which decides if it may be published freely."""

import apsw

from flex.cell import store


def note_provenance(db: apsw.Connection, *, public: bool) -> None:
    """In the transaction that stores the text. Once private, a cell stays so."""
    if store.get_meta(db, store.PROVENANCE_KEY) != "private":
        store.set_meta(db, store.PROVENANCE_KEY, "public" if public else "private")
