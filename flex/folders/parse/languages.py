"""The languages that are read by symbol. A new one is a grammar's wheel, a file in queries/ and a line here."""

from __future__ import annotations

# name: (the grammar's module, its function, the query files)
GRAMMARS = {
    "py": ("tree_sitter_python", "language", ("python",)),
    "js": ("tree_sitter_javascript", "language", ("ecmascript", "javascript", "jsx")),
    "ts": ("tree_sitter_typescript", "language_typescript", ("ecmascript", "typescript")),
    "tsx": ("tree_sitter_typescript", "language_tsx", ("ecmascript", "typescript", "jsx")),
    "go": ("tree_sitter_go", "language", ("go",)),
    "rs": ("tree_sitter_rust", "language", ("rust",)),
}
MARKDOWN = "markdown"

_ENDINGS = {
    **{name: name for name in GRAMMARS},
    **dict.fromkeys(("pyi", "pyw"), "py"),
    **dict.fromkeys(("jsx", "mjs", "cjs"), "js"),
    **dict.fromkeys(("mts", "cts"), "ts"),
    **dict.fromkeys(("md", "markdown", "mdx", "mdown", "mkd", "mdc"), MARKDOWN),
}


def language_of(path: str, text: str = "") -> str | None:
    """Return a key of GRAMMARS, MARKDOWN, or None. A script without an ending is known by its `#!` line."""
    stem, _, ending = path.rpartition("/")[2].rpartition(".")
    if stem:
        return _ENDINGS.get(ending.lower())
    if not text.startswith("#!"):
        return None
    first_line = text[:100].partition("\n")[0]
    if "python" in first_line or "uv run" in first_line:
        return "py"
    if "node" in first_line:
        return "js"
    return None
