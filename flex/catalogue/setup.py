"""`flex init --module tools`."""

from flex.base.home import Home
from flex.cell import modules
from flex.cell.cell import Cell
from flex.hosts import HOSTS
from flex.web import settings
from flex.web.setup import feed_names, known_options
from flex.web.sources.github_topics import SOURCE

DESCRIPTION = "Skills, MCP servers, hooks and plugins: those installed in the user's agents, and public ones"


def set_up(home: Home, request: modules.Request) -> Cell:
    request.refuse_others("github_topics")
    name = request.name or request.module
    options = known_options(home, name, request.module)
    if "github_topics" in request.options:
        options["feeds"] = feed_names(SOURCE, "github_topics", request.options["github_topics"])
        settings.client(home, "github", SOURCE).close()
    options["variables"] = _host_variables(home)
    cell = modules.open_cell(home, name, request.module, "tools")
    cell.description = cell.description or DESCRIPTION
    return modules.configure(home, cell, request, roots=[], options=options)


def _host_variables(home: Home) -> dict[str, str]:
    """Return those variables that are set and move a host's folder. All but a profile's name are paths."""
    variables = {}
    for host in HOSTS.values():
        for name in host.variables():
            if value := home.env.get(name, "").strip():
                variables[name] = value if name.endswith("_PROFILE") else home.expand(value)
    return variables
