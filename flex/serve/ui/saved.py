"""A conversation as one HTML file, which holds no script and needs nothing else."""

import base64
import hashlib

from markupsafe import Markup

from flex.base import times
from flex.history.presets.transcript.model import Page
from flex.serve.ui.rendering import render, static_text


def as_html(page: Page, notices: list[str]) -> bytes:
    """`page` is one from `read_whole`. The file is in UTF-8."""
    style = static_text("base.css") + static_text("conversation.css")
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    zone = times.local(page.session["start_time"], "UTC%z")
    return render("saved.html", saved=True, page=page, notices=notices, zone=zone, style=Markup(style), digest=digest)
