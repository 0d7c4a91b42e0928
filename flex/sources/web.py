"""Sources on the web. The names in `__all__` are public: docs/sources.md builds a source with them."""

from flex.web.sources.protocol import Feed, Item, Page, Source

__all__ = ["Feed", "Item", "Page", "Source"]
