"""`@subtree`: the chunks inside a chunk, a symbol or a file."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

from flex.folders.code_graph.symbols import Symbols
from flex.folders.presets.calls import limited

if TYPE_CHECKING:
    from flex.query.answer import Answer
    from flex.query.scope import Scope

_BELOW = """WITH RECURSIVE below(n, f) AS (
    SELECT p.n, p.f FROM json_each(?1) CROSS JOIN _raw_pieces top ON top.n = value
    CROSS JOIN _raw_pieces p ON p.f = top.f AND p.parent = top.n
    UNION SELECT n, f FROM json_each(?2) CROSS JOIN _raw_files ON source_id = value CROSS JOIN _raw_pieces USING (f)
    UNION SELECT p.n, p.f FROM below CROSS JOIN _raw_pieces p ON p.f = below.f AND p.parent = below.n
)
SELECT * FROM chunks WHERE id IN (SELECT id FROM below CROSS JOIN _raw_chunks USING (n))
ORDER BY source_id, position"""


def subtree(scope: Scope, root: object, limit: int) -> Answer:
    symbols, given = Symbols(scope), str(root)
    tops = []
    if given not in symbols.modules.family:
        tops = symbols.where("id = ?", given) or symbols.find(given)
    files = [] if tops else symbols.files(given)
    if not (tops or files):
        scope.notice(f"no chunk, symbol or file is named {given!r}; a chunk's id changes with its text")
    columns = [name for (name,) in symbols.db.execute("SELECT name FROM pragma_table_info('chunks')")]
    numbers = [top.n for top in tops]
    found = symbols.db.execute(_BELOW, (json.dumps(numbers), json.dumps(files)))
    return limited([dict(zip(columns, row, strict=True)) for row in found], limit)
