"""A first install is in use before numpy and the other libraries for vectors have arrived, and they may never."""

import json

from tests.cell.repositories import repository
from tests.history.readers.transcripts import Claude
from tests.serve.mcp_client import Server

ABSENT = """
import sys
from flex.base import vector_libraries
sys.modules.update((name.replace("-", "_"), None) for name in vector_libraries.NAMES)
vector_libraries.marker = lambda: {marker!r}
"""
ASKED = "Why does the marmalade importer drop rows of the invoice export?"


def test_all_but_search_by_meaning_works_and_the_reason_is_told(home, flex, monkeypatch):
    marker = home.write("site/marker", "")
    home.write("site/sitecustomize.py", ABSENT.format(marker=str(marker)))
    monkeypatch.setenv("PYTHONPATH", str(home / "site"))
    shop = repository(home / "shop")
    home.write("shop/importer.py", "def import_marmalade(rows):\n    return rows\n")
    for day in (1, 2, 3):
        Claude(f"day{day}", day, cwd=str(shop)).turn(ASKED, f"It skips rows with an empty sku, {day}.").save(home)
    monkeypatch.chdir(shop)

    assert "keywords alone for now: the install was cut off" in flex("install", "claude-code").stderr
    flex("remember", "The marmalade importer needs a sku in each row of the invoice export")
    assert "empty sku" in flex("search", "marmalade importer dropping rows").stdout
    assert "importer.py" in flex("locate", "where is marmalade imported").stdout
    event = {"hook_event_name": "UserPromptSubmit", "session_id": "new", "prompt": ASKED, "cwd": str(shop)}
    assert "needs a sku" in flex("hook", "run", "claude-code", "prompt", stdin=json.dumps(event)).stdout
    with Server() as server:
        for query in ("@orient", "marmalade importer dropping rows"):
            assert server.text(server.start_call(query))
    assert "next: bash install.sh" in flex("health").stdout
