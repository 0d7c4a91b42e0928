from typing import Annotated

import typer

from flex.base.home import Home
from flex.cell import modules
from flex.cli import building
from flex.cli.options import Json, NoEmbed
from flex.cli.output import emit, say
from flex.kinds import KINDS

MODULES = ", ".join(module for kind in KINDS.values() for module in kind.modules())


def _web(flag: str, metavar: str, meaning: str) -> object:
    return typer.Option(flag, metavar=metavar, help=meaning, rich_help_panel="Web sources")


def _folder(flag: str, meaning: str, metavar: str | None = None) -> object:
    return typer.Option(flag, metavar=metavar, help=meaning, rich_help_panel="Folders")


def command(
    module: Annotated[str, typer.Option("--module", metavar="MODULE", help=f"The source: {MODULES}.")],
    name: Annotated[str | None, typer.Option("--name", metavar="CELL", help="The cell's name.")] = None,
    path: Annotated[
        str | None, typer.Option("--path", metavar="DIR", help="The folder, or a host's history if not in its place.")
    ] = None,
    description: Annotated[str | None, typer.Option("--description", help="What @orient says the cell holds.")] = None,
    no_embed: NoEmbed = False,
    no_watch: Annotated[bool, typer.Option("--no-watch", help="Keep the background service away from it.")] = False,
    # It is one of getflex's documented flags, and `init` never edits a host.
    no_mcp: Annotated[bool, typer.Option("--no-mcp", hidden=True)] = False,
    obsidian: Annotated[bool, _folder("--obsidian", "The folder is an Obsidian vault.")] = False,
    vault: Annotated[str | None, _folder("--vault", "The same as --path DIR --obsidian.", "DIR")] = None,
    exclude: Annotated[
        list[str] | None, _folder("--exclude", "As a line of .gitignore; repeatable.", "PATTERN")
    ] = None,
    github_repos: Annotated[list[str] | None, _web("--github-repos", "OWNER/REPO,...", "For github.")] = None,
    subreddits: Annotated[list[str] | None, _web("--subreddits", "A,B", "For reddit.")] = None,
    hn_queries: Annotated[list[str] | None, _web("--hn-queries", "A,B", "For hn.")] = None,
    arxiv_query: Annotated[list[str] | None, _web("--arxiv-query", "QUERY", "For arxiv.")] = None,
    github_topics: Annotated[list[str] | None, _web("--github-topics", "A,B", "For tools: add public ones.")] = None,
    feeds: Annotated[list[str] | None, _web("--feeds", "A,B", "For another package's source.")] = None,
    since: Annotated[str | None, _web("--since", "WHEN", "Fetch nothing older: 30d, a date, or all.")] = None,
    as_json: Json = False,
) -> None:
    """Build a cell from a source. Edits no host."""

    home = Home()
    flags: dict[str, object] = {"obsidian": obsidian, "vault": vault, "exclude": exclude}
    flags |= {"github_repos": github_repos, "subreddits": subreddits, "hn_queries": hn_queries, "since": since}
    flags |= {"arxiv_query": arxiv_query, "github_topics": github_topics, "feeds": feeds}
    given = {flag: value for flag, value in flags.items() if value}
    request = modules.Request(module.lower(), name, path, not no_embed, not no_watch, description, given)
    cell = modules.create(home, request)
    built = building.build(home, cell, embed=True)
    building.enrich(home, only=cell.kind)
    if as_json:
        emit(built)
    else:
        say("\n".join(building.describe(built, service=False)))
        say(f"Try: flex search --cell {cell.name} @orient")
    if built["problem"]:
        raise typer.Exit(1)
