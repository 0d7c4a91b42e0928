"""What `flex health` says of what this machine shares."""

import os
from collections.abc import Iterator

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.cell.report import Finding
from flex.team.node import Node


def missing_shares(home: Home) -> Iterator[Finding]:
    """Name the folders of shared notes that are gone."""
    try:
        with Node(home) as node:
            shares = {(share.what, share.folder) for server in node.servers() for share in node.shares(server)}
    except (FlexError, OSError):
        # The team cell's own check says what is wrong.
        return
    for what, folder in sorted(shares):
        if what and folder and not os.path.isdir(folder):
            reason = f"{home.shorten(folder)} is missing; the team keeps its notes, but hears of no change to them"
            yield Finding("team", reason, f"cd DIR && flex team share --notes {what}")
