"""Advice for calls that people try, where the parser can say only that they are wrong."""

from flex.base.system import INSTALLER

_NO_COMMAND = "No such command"
_EXTRA = "Got unexpected extra argument"

_ADVICE = {
    ("flex", f"{_NO_COMMAND} 'help'"): "each command takes --help",
    ("flex", f"{_NO_COMMAND} 'version'"): "`flexcell --version` shows the version",
    ("flex", f"{_NO_COMMAND} 'upgrade'"): f"to upgrade, run {INSTALLER} again",
    ("flex", f"{_NO_COMMAND} 'update'"): f"`flex sync` updates the cells; to upgrade flex, run {INSTALLER} again",
    ("flex", f"{_NO_COMMAND} 'list'"): "`flex status` lists the cells, and `flex hosts` the hosts",
    ("flex notes", f"{_NO_COMMAND} 'add'"): "`flex remember TEXT` adds a note",
    ("flex notes", f"{_NO_COMMAND} 'search'"): "`flex recall TEXT` searches the notes",
    ("flex notes", f"{_NO_COMMAND} 'remove'"): "`flex forget ID` deletes a note",
    ("flex notes", f"{_NO_COMMAND} 'delete'"): "`flex forget ID` deletes a note",
    ("flex hub", f"{_NO_COMMAND} 'list'"): "`flex hub view` lists what hubs offer, and `flex hub status` what you have",
    ("flex why", _EXTRA): "it takes one file, line or commit, as in src/app.py:12; ask in words with `flex search`",
    ("flex why", "Missing argument"): "put a pull request in quotes, as in '#12', or the shell drops it",
    ("flex init", "Missing option '--module'"): "for a folder, run `flex init --module filesystem --path DIR`",
    **{(f"flex {name}", _EXTRA): "name a cell with --cell" for name in ("sync", "reembed", "warm", "export")},
}


def hint(called: str, message: str) -> str:
    """Return the next step, given the command as far as it was understood and the parser's complaint."""
    see = f"see `{called} --help`"
    for (command, complaint), advice in _ADVICE.items():
        if command == called and message.startswith(complaint):
            return f"{advice}; {see}"
    return see
