"""What the entry point loads decides how fast a search or a server starts."""

from typing import Annotated, Literal

import pytest
import typer

from flex.cli.plain_values import take_plain_values


def imported(flex, *arguments):
    log = flex(*arguments, code=None, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    return {line.rpartition("|")[2].strip() for line in log.splitlines() if line.startswith("import time:")}


@pytest.mark.parametrize(
    ("arguments", "module"),
    [
        (["serve"], "flex.serve.mcp.front"),
        (["search", "SELECT 1"], "flex.cli.search"),
        (["search", "--host=codex", "--since", "7d", "--limit", "3", "retry"], "flex.cli.search"),
        (["sessions", "--all", "--json"], "flex.cli.sessions"),
    ],
)
def test_hot_calls_do_not_load_typer(arguments, module, flex):
    modules = imported(flex, *arguments)
    assert module in modules
    assert not modules & {"typer", "rich"}


@pytest.mark.parametrize("command", ["serve", "search", "sessions"])
def test_hot_commands_still_have_help(command, flex):
    assert f"flex {command}" in flex(command, "--help").stdout


@pytest.mark.parametrize(
    "arguments", [["--help"], ["status"], ["show", "--format", "text", "--cell", "x", "two words"]]
)
def test_everyday_commands_load_neither_pydantic_nor_rich_nor_another_command(arguments, flex):
    modules = imported(flex, *arguments)
    assert "typer" in modules
    assert not modules & {"pydantic", "rich", "flex.cli.install.installing", "flex.hosts.table"}


def echo(
    words: Annotated[list[str] | None, typer.Argument()] = None,
    name: str | None = None,
    limit: Annotated[int, typer.Option(min=1, max=50)] = 10,
    form: Literal["md", "html"] = "md",
    tag: list[str] | None = None,
):
    return words, name, limit, form, tag


def outcome(arguments, *, plain):
    app = typer.Typer()
    app.command()(echo)
    command = typer.main.get_command(app)
    for param in command.params if plain else ():
        take_plain_values(param)
    try:
        return command.main(arguments, standalone_mode=False)
    except typer.TyperException as error:
        return error.format_message()


def test_plain_values_are_what_typer_would_have_made_of_them():
    values = ["", "1", "0", "50", "51", "007", "-1", "+3", " 4", "2.0", "٣", "²", "9" * 30, "md", "MD", "a\udcff"]
    flags = ["--", "--name", "--limit", "--form", "--tag"]
    for arguments in [[], *([flag, value] for flag in flags for value in values)]:
        assert outcome(arguments, plain=True) == outcome(arguments, plain=False), arguments
