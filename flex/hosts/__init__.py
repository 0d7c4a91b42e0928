"""The agent hosts, as data. A new host is one module here and one name in table.py."""

from __future__ import annotations

from flex.hosts.host import Host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flex.hosts.table import HOSTS, find
else:

    def __getattr__(name: str) -> object:
        """Load the table when it is first used. A hook needs one host, and must not pay for loading all of them."""
        if name not in __all__:
            raise AttributeError(name)
        from flex.hosts import table

        return getattr(table, name)


__all__ = ["HOSTS", "Host", "find"]
