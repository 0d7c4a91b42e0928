"""Where a `tsconfig.json` or `jsconfig.json` says that an import leads."""

from __future__ import annotations

import posixpath
from typing import TYPE_CHECKING, Any

from flex.base import limits

if TYPE_CHECKING:
    from collections.abc import Iterator

    import apsw

_TEXTS = """SELECT source_id, folder, content FROM _raw_files CROSS JOIN _raw_pieces USING (f)
    CROSS JOIN _raw_chunks USING (n) WHERE title GLOB '[tj]sconfig*.json' ORDER BY source_id, position"""


def compiler_options(db: apsw.Connection) -> dict[str, list[dict[str, Any]]]:
    """By folder, which may have several, such as `tsconfig.base.json`."""
    texts: dict[tuple[str, str], list[str]] = {}
    for path, folder, content in db.execute(_TEXTS):
        texts.setdefault((path, folder), []).append(content)
    found: dict[str, list[dict[str, Any]]] = {}
    for (_, folder), passages in texts.items():
        # These files have comments and trailing commas, which SQLite reads as JSON5.
        read = "SELECT iif(json_valid(?1, 2), ?1 -> 'compilerOptions', NULL)"
        try:
            options = limits.load_json(db.execute(read, ("\n".join(passages),)).get or "null")
        except ValueError:
            continue
        if isinstance(options, dict):
            found.setdefault(folder, []).append(options)
    return found


def places(options: dict[str, Any], spec: str) -> Iterator[str]:
    """Relative to the file's folder, in the order that the compiler tries them."""
    base, paths = options.get("baseUrl"), options.get("paths")
    patterns = paths if isinstance(paths, dict) else {}
    for pattern in sorted(patterns, key=lambda each: ("*" in each, -each.find("*"))):
        before, star, after = pattern.partition("*")
        fits = spec.startswith(before) and spec[len(before) :].endswith(after) if star else spec == pattern
        if fits and isinstance(patterns[pattern], list):
            starred = spec[len(before) :].removesuffix(after)
            yield from (posixpath.join(str(base or ""), str(each).replace("*", starred)) for each in patterns[pattern])
            break
    if isinstance(base, str):
        yield posixpath.join(base, spec)
