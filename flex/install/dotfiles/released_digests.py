"""Digests of the files and instructions that earlier releases wrote, by which flex knows them without a ledger.

`tests/released/test_installs.py` fails when a release's are missing here.
"""

import re

from flex.install.formats.document import digest

# A plugin's settings name the machine's paths and the events in use.
_SETTINGS = re.compile(rb'\{"id": "flex[\w-]*", "command": \[[^\n]*"events": \[[^\]\n]*\]\}')

FILES = {
    *("01ba4719c80b6fe9", "24093df20b11f571", "372faa09f6801eb1", "46da691e1f7ba0f6", "6631e40b1e2e1280"),
    *("6990e4c98a7efe35", "740cc8aea0b6ce39", "a1499d95abd84475", "b7daf75352000522", "c919708e6e8cfab4"),
    *("d2b28b2787626fde", "df4dd1fbfd33063f", "e4e2d9703bd9794e", "f029e8f605dbca6c", "f41b7a2d9128fa69"),
}
BLOCKS = {"a9c4dcbe49e56bea", "c5875f7b99ddf4bb"}
LINES = {
    *("0ee92afab145437f", "1aa37f578fec9b0a", "23a5b69e4725c09b", "2b6d16cd89b408f8", "33b04ad891597c23"),
    *("34180833b665f48a", "38e5cdaa1dee0912", "4f53cda18c2baa0c", "6eec884da98d7798", "746aac86cda07e08"),
    *("817149daaca575bd", "8ab0258e7b9ec6b6", "8dbbbf8841dc4d8f", "9c143bfbb55eee58", "a2824c36223d1908"),
    *("a7b3be77647588fd", "dc24c4ed9fda6f15"),
}
"""Of those blocks, so that the user's lines in one can be told from flex's."""


def short(whole_digest: str) -> str:
    return whole_digest[:16]


def fingerprint(content: bytes) -> str:
    return short(digest(_SETTINGS.sub(b"", content.replace(b"\r\n", b"\n"))))


def settings_in(content: bytes) -> bytes:
    """Return the JSON of a plugin's settings, or nothing for another file."""
    found = _SETTINGS.search(content)
    return found.group() if found else b""
