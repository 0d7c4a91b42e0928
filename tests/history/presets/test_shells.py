import pytest

from flex.base.home import Home
from flex.hosts import HOSTS
from flex.hosts.tools import kind_of
from flex.query.engine import ask
from tests.cell.repositories import edit, index
from tests.history.readers.transcripts import CWD, Claude

SHELLS = [
    *("PowerShell", "powershell", "Bash", "Shell", "run_shell_command", "run_terminal_cmd", "run_in_terminal"),
    *("developer__shell", "terminal", "exec", "shell_command", "container.exec"),
]


def answer(question):
    return {part["query"]: part["results"] for part in ask(Home(), question).rows}


@pytest.mark.parametrize("shell", SHELLS)
def test_fix_and_why_see_every_hosts_shell(home, shell):
    session = Claude().user("Make the build pass again, please")
    session.tool(shell, {"command": "dotnet build"}, "Exit code 1\nerror: Heron was not declared", error=True)
    session.tool(shell, {"command": r"Get-Content .\build.log | Select-String Heron"}, "Exit code 1", error=True)
    edit(session, "App.cs", "using Egret;", "using Heron;")
    session.tool(shell, {"command": "dotnet restore"}, "Restored")
    session.tool(shell, {"command": "dotnet build 2>&1 | Select-Object -Last 5"}, "Build succeeded")
    index(home, session)

    fixed = answer("@fix Heron was not declared")
    assert [row["command"] for row in fixed["fixes"]] == ["dotnet build"]
    assert [row["step"] for row in fixed["steps"]] == [f"{CWD}/App.cs", "dotnet restore"]
    tried = [row for rows in answer(f"@why {CWD}/App.cs").values() for row in rows if "tried" in row]
    assert [(row["tool_name"], row["tried"]) for row in tried] == [(shell, "dotnet build")]


def test_the_table_knows_the_shell_that_each_host_declares():
    assert {kind_of(host.dialect.shell_tool) for host in HOSTS.values() if host.dialect} == {"shell"}
