"""What a call did to a pull request, through `gh`, `glab` or an MCP tool. Looking at one is not doing."""

from __future__ import annotations

import re

from flex.history.outcomes.calls import Call
from flex.history.outcomes.facts import REMEMBERED, Facts, PullRequest, first_line
from flex.history.outcomes.git_commands import current_branch, tree_of
from flex.history.outcomes.options import operands, value_of
from flex.history.readers.messages.calls import string

COMMANDS = re.compile(
    r"[pm]r (?:create|new|merge|accept|edit|update|ready|close|reopen)|/pulls(?:/\d+/merge)?(?![/\w])"
)
"""A line with `gh` or `glab` in it is worth parsing if it has one of these."""
TOOLS = re.compile(r"(create|merge|update)_?(?:pull|merge)_?request$", re.IGNORECASE)

_ACTIONS = {
    **dict.fromkeys(("create", "new"), "opened"),
    **dict.fromkeys(("merge", "accept"), "merged"),
    **dict.fromkeys(("edit", "update", "ready"), "edited"),
    "close": "closed",
    "reopen": "reopened",
}
_URL = re.compile(r"https?://[\w.:-]+/[\w./-]+?/(?:pull|merge_requests|pull-requests)/(\d{1,9})\b")
_ENDPOINT = re.compile(r"/?repos/([^/]+/[^/]+)/pulls(?:/(\d{1,9})/merge)?")
_WITH_VALUE = (
    *("-R", "--repo", "-t", "--title", "--subject", "-b", "--body", "-F", "--body-file", "-B", "--base", "-c"),
    *("--comment", "--match-head-commit", "--add-label", "--remove-label", "--add-reviewer", "--add-assignee"),
)
_FAILED = re.compile(
    r"(?m)^(?:X |GraphQL: |error connecting|HTTP [45]\d\d|gh: |failed to |could not |no pull requests found|unknown )"
    r"|already (?:exists|merged|closed)|was already|is not mergeable|create failed|command not found"
)
_SAID_SO = re.compile(r"(?:(?i:merged)|Closed|Reopened) pull request \S*#(\d{1,9})(?: \((.*)\))?")
_EXISTS = re.compile(r"already exists:\n(\S+)")
_ONLY_CLEANUP_FAILED = re.compile(r"failed to (?:delete (?:local|remote) branch|run git: (?!fatal: not a git))")
"""`gh pr merge --delete-branch` tidies up only after the merge has been made."""
_TOOL_FAILED = re.compile(r'\{\s*"error":|[Ee]rror|[Ff]ailed')
_WAITS = re.compile(r"will be (?:automatically merged|added to the merge queue)|[Ww]ill auto-merge")


def read_forge_commands(facts: Facts, call: Call) -> None:
    urls = _printed_urls(call.output)
    for at, command in enumerate(call.commands):
        words = command.words[1:]
        if command.program not in ("gh", "glab") or {"--help", "--dry-run", "--web"}.intersection(words):
            continue
        noun, verb, *named = [*operands(words, _WITH_VALUE), "", ""]
        branch = value_of(words, "H", "--head") or current_branch(facts, call, command.cwd)
        if noun == "api":
            _read_api_call(facts, call, at)
        elif noun not in ("pr", "mr") or verb not in _ACTIONS:
            continue
        elif _ACTIONS[verb] == "opened":
            title = value_of(words, "t", "--title")
            if command.program == "glab":
                branch = value_of(words, "s", "--source-branch") or branch
            # A loop opens one for each address.
            opened, urls = (urls[:1], urls[1:]) if command.is_sure else (urls, [])
            for url in opened:
                _add(facts, call, "opened", url, title if len(opened) == 1 else None, branch)
            if existing := _EXISTS.search(call.output):
                _link(facts, call, existing[1], branch)
            elif not opened and call.surely_succeeded(at):
                _add(facts, call, "opened", "", title, branch)
        else:
            _read_change(facts, call, at, _ACTIONS[verb], named[0], branch)
    is_cut = not call.commands or call.commands[-1].after != ""
    if (is_cut or "$(gh pr create" in call.line) and re.search(r"(?m)(?:^|[;&|(]) *gh pr create\b", call.line):
        for url in urls[:1]:
            _add(facts, call, "opened", url, None, current_branch(facts, call, call.cwd))


def _printed_urls(output: str) -> list[str]:
    """Return the addresses that stand on a line of their own, as that of a new pull request does."""
    urls = []
    before = ""
    for line in output.split("\n"):
        if _URL.fullmatch(line.strip()) and "already exists" not in before:
            urls.append(line.strip())
        before = line
    return list(dict.fromkeys(urls))


def _read_change(facts: Facts, call: Call, at: int, action: str, named: str, branch: str | None) -> None:
    command = call.commands[at]
    said = [found for found in _SAID_SO.finditer(call.output) if named in (found[1], "") or not named.isdigit()]
    seems_fine = call.success and command.is_sure and not call.is_output_missing and not _FAILED.search(call.output)
    ended_well = call.surely_succeeded(at) or (seems_fine and not call.surely_failed(at))
    if {"--delete-branch", "-d"}.intersection(command.words) and _ONLY_CLEANUP_FAILED.search(call.output):
        ended_well = True
    if not (said or ended_well) or "--disable-auto" in command.words or "was already" in call.output:
        return
    if action == "merged" and not said and ("--auto" in command.words or _WAITS.search(call.output)):
        action = "queued"
    title = value_of(command.words, "t", "--title") if action == "edited" else None
    for found in said if action != "edited" else ():
        _add(facts, call, action, found[1], found[2], None)
    if said and action != "edited":
        return
    if named.lstrip("#!").isdigit() or _URL.match(named):
        repository = value_of(command.words, "R", "--repo")
        _add(facts, call, action, named.lstrip("#!"), title, None, repository)
    elif urls := _printed_urls(call.output):
        _add(facts, call, action, urls[0], title, None if named else branch)
    else:
        _add(facts, call, action, "", title, branch)


def _read_api_call(facts: Facts, call: Call, at: int) -> None:
    words = call.commands[at].words
    endpoint = next(filter(None, map(_ENDPOINT.fullmatch, words)), None)
    fields = dict(word.split("=", 1) for word in words if "=" in word)
    method = (value_of(words, "X", "--method") or ("POST" if "head" in fields else "GET")).upper()
    if endpoint and endpoint[2] and method == "PUT" and re.search(r'"merged":\s*true', call.output):
        _add(facts, call, "merged", endpoint[2], None, None, endpoint[1])
    elif endpoint and not endpoint[2] and method == "POST" and call.success and (url := _URL.search(call.output)):
        _add(facts, call, "opened", url[0], fields.get("title"), fields.get("head"))


def read_forge_tool(facts: Facts, call: Call) -> None:
    arguments = call.arguments if isinstance(call.arguments, dict) else {}
    verb = TOOLS.search(call.tool)
    if not verb or not call.success or _TOOL_FAILED.match(call.output):
        return
    action = _ACTIONS[verb[1].lower()]
    if action == "merged" and re.search(r'"merged":\s*false', call.output):
        return
    title = string(arguments, "title")
    if action == "opened":
        keys = ("head", "head_branch", "source_branch")
        branch = next(filter(None, (string(arguments, key) for key in keys)), None)
        own_url = re.search(r'"(?:html_url|web_url|url)":\s*"(' + _URL.pattern + ')"', call.output)
        url = _URL.search(own_url[1] if own_url else call.output)
        if url:
            _add(facts, call, action, url[0], title, branch)
        return
    numbers = [arguments.get(key) for key in ("pullNumber", "pull_number", "pr_number", "merge_request_iid")]
    number = next((str(each) for each in numbers if each is not None), "")
    if arguments.get("state") == "closed":
        action = "closed"
    _add(facts, call, action, number, title, None, string(arguments, "repository_full_name"))


def read_link(facts: Facts, call: Call) -> None:
    """Read a host's own record of a pull request, whose address is in place of the arguments."""
    _link(facts, call, str(call.arguments), None)


def _link(facts: Facts, call: Call, url: str, branch: str | None) -> None:
    found = _URL.fullmatch(url)
    if not found or any(pull.url == url for pull in facts.pull_requests):
        return
    for pull in facts.pull_requests[-1:]:
        if pull.turn == facts.turn and pull.url is None and pull.number in (None, int(found[1])):
            pull.number, pull.url = int(found[1]), url
            return
    _add(facts, call, "linked", url, None, branch)


def _add(
    facts: Facts,
    call: Call,
    action: str,
    name: str,
    title: str | None,
    branch: str | None,
    repository: str | None = None,
) -> None:
    """Add a row for the pull request that `name` gives by address or number, or else that of `branch`."""
    folder = call.commands[-1].cwd if call.commands else call.cwd or facts.root
    pull = PullRequest(call.n, facts.turn, action, None, None, first_line(title), branch, tree_of(facts, folder))
    if found := _URL.match(name):
        pull.url, pull.number = found[0], int(found[1])
    elif name.isdecimal() and len(name) < 10:
        pull.number = int(name)
    for known in reversed(facts.pull_requests[-REMEMBERED:]):
        if action == "opened" and known.action == "opened" and pull.url and known.url == pull.url:
            return
        if action != "opened" and _is_same(pull, known, repository):
            pull.number, pull.url = pull.number or known.number, pull.url or known.url
            pull.title, pull.branch = pull.title or known.title, known.branch or pull.branch
            break
    # Claude Code may write its own record ahead of the call that opened it.
    for link in facts.pull_requests[-1:]:
        if action == "opened" and (link.action, link.url, link.turn) == ("linked", pull.url, facts.turn):
            facts.pull_requests.pop()
    facts.pull_requests.append(pull)


def _is_same(pull: PullRequest, known: PullRequest, repository: str | None) -> bool:
    if pull.url and known.url:
        return pull.url == known.url
    # Each repository counts its own.
    is_same_repository = f"/{repository}/" in known.url if repository and known.url else pull.folder == known.folder
    if pull.number:
        return is_same_repository and pull.number == known.number
    return is_same_repository and pull.branch is not None and pull.branch == known.branch
