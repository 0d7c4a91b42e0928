"""Full-text search: any text as terms, BM25 across cells, and snippets."""
