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
    """Return the `compilerOptions` of each folder, which may have several files, such as `tsconfig.base.json`."""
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
    """Yield where an import may lead, relative to the config's folder, in the order that the compiler tries."""
    base, paths = options.get("baseUrl"), options.get("paths")
    patterns = paths if isinstance(paths, dict) else {}
    for pattern in sorted(patterns, key=lambda each: ("*" in each, -each.find("*"))):
        before, star, after = pattern.partition("*")
        rest = spec.removeprefix(before)
        fits = spec == pattern
        if star:
            fits = spec.startswith(before) and rest.endswith(after)
        if fits and isinstance(patterns[pattern], list):
            starred = rest.removesuffix(after)
            for target in patterns[pattern]:
                yield posixpath.join(str(base or ""), str(target).replace("*", starred))
            break
    if isinstance(base, str):
        yield posixpath.join(base, spec)
