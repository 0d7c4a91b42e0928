"""The templates, and what they may call. All that they print is escaped."""

import os
import shlex
from typing import Any
from urllib.parse import quote, urlencode

import jinja2

from flex.base import phrases, times
from flex.base.system import paths
from flex.serve.ui import highlight, prose, steps, wording
from flex.text import direction, excerpts

FOLDER = os.path.dirname(__file__)


def url(page: str, /, **query: object) -> str:
    """Return a page's address, without empty parameters. All pages lie side by side, so it is relative."""
    given = {name: value for name, value in query.items() if value not in (None, "")}
    if given:
        return f"./{page}?{urlencode(given, errors='replace', safe='/')}"
    return f"./{page}"


def anchor(message_id: str) -> str:
    return "m-" + quote(message_id, safe="", errors="replace").replace("%", ":")


def message_url(message_id: str) -> str:
    return f"{url('session', id=message_id)}#{anchor(message_id)}"


def render(template: str, **values: Any) -> bytes:
    page = _TEMPLATES.get_template(template).render({"saved": False, **values})
    # Last of all, since Markdown can spell these characters as entities.
    return direction.straightened(page).encode(errors="replace")


def static_text(name: str) -> str:
    with open(os.path.join(FOLDER, "static", name), encoding="utf-8") as file:
        return file.read()


_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(os.path.join(FOLDER, "templates")),
    autoescape=True,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
    finalize=lambda value: "" if value is None else value,
)
_TEMPLATES.globals.update({each.__name__: each for each in (url, anchor, message_url, prose.web_link)})
_FILTERS: list[Any] = [
    *(wording.day, wording.weekday, wording.clock, wording.when, wording.duration, phrases.dollars),
    *(wording.host_title, wording.host_colour, wording.relative, phrases.compact, phrases.session_title),
    *(prose.prose, prose.marked, highlight.highlighted, steps.runs, steps.changed_lines, steps.hunk_lines),
    *(excerpts.excerpt, excerpts.clipped, steps.subject, steps.output),
]
_TEMPLATES.filters.update(
    {each.__name__: each for each in _FILTERS},
    counted=phrases.count,
    quoted=shlex.quote,
    moment=times.stated,
    file_name=paths.name_of,
)
