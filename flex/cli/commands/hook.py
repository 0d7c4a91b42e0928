"""`flex hook`."""

import json
import os
import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from flex import recall
from flex.base import phrases, user_hooks
from flex.base.errors import FlexError, UsageError
from flex.base.home import Home
from flex.base.system import programs
from flex.cli.hooks import changes as hook_changes
from flex.cli.hooks import importing as hook_import
from flex.cli.hooks import memory as hook_memory
from flex.cli.hooks import ready as hook_ready
from flex.cli.hooks import replay as hook_replay
from flex.cli.install import installing
from flex.cli.install.installing import Scope
from flex.cli.options import Json
from flex.cli.output import emit, note, say
from flex.hooks import registry, tools
from flex.hooks.registry import Handler, Registry
from flex.hooks.rehearsal import SHELL, Outcome, Sample, rehearse, tool_for
from flex.hosts import HOSTS, Host, find
from flex.hosts.dialect import EVENTS, TOOL_EVENTS
from flex.hosts.tool_patterns import terms
from flex.hosts.tools import KINDS
from flex.install.bundles.manifest import Hook, hook_faults
from flex.install.bundles.stored_hooks import HOOK_SECONDS, PLACEHOLDER, script_at, stored_hook
from flex.install.result import Result
from flex.ready.user_command import EVERYWHERE
from flex.recall import switches, trial

command = typer.Typer(no_args_is_help=True, help="Write a hook once for every host, and control flex's own.")

_RESERVED = (recall.NAME, registry.OWN, *switches.HOOKS)
_UNLISTED = ("matcher", "plugin_root", "skip_hosts", "env", "project")
_EVENTS_HELP = f"{', '.join(EVENTS)}. May be repeated."


@command.command(cls=hook_ready.AddCommand)
def add(
    name: Annotated[str, typer.Argument(metavar="NAME")],
    words: Annotated[
        list[str] | None, typer.Argument(metavar="-- COMMAND", help="Reads the event as JSON on stdin.")
    ] = None,
    on: Annotated[list[str] | None, typer.Option("--on", metavar="EVENT", help=_EVENTS_HELP)] = None,
    match: Annotated[
        str, typer.Option("--match", metavar="TOOL", help="Only these tools: shell, read, edit, mcp or a name; A|B.")
    ] = "",
    timeout: Annotated[
        float | None, typer.Option("--timeout", help=f"Seconds: {HOOK_SECONDS}, or up to {user_hooks.MAX_SECONDS}.")
    ] = None,
    on_error: Annotated[
        str, typer.Option("--on-error", metavar="WHAT", help="If it fails at pre_tool: ask (default), deny or allow.")
    ] = "",
    form: Annotated[
        str, typer.Option("--format", metavar="FORMAT", help="flex, or claude for a hook written for Claude Code.")
    ] = "flex",
    condition: Annotated[
        str, typer.Option("--if", metavar="RULE", help="With --format claude: its `if`, such as 'Bash(git *)'.")
    ] = "",
    background: Annotated[bool, typer.Option("--background", help="Start it, and wait for no reply.")] = False,
    builtin: hook_ready.Builtin = "",
    project: hook_ready.Project = "",
    everywhere: hook_ready.Everywhere = False,
    files: hook_ready.Files = "",
    force: Annotated[bool, typer.Option("--force", help="Replace your hook of that name.")] = False,
    as_json: Json = False,
) -> None:
    """Run a command on an event, in every host that has flex's hooks."""
    home, words, on = Home(), words or [], on or []
    if not (builtin or (words and on)):
        raise UsageError("a hook needs --on EVENT and -- COMMAND", hint="or turn on a ready one with --builtin NAME")
    is_line = form == "claude" and len(words) == 1 and not os.path.isfile(words[0]) and not programs.find(words[0])
    hook = Hook(
        on=on,
        command=words[0] if is_line else words,
        match=match,
        timeout=timeout,
        on_error=on_error,
        format=form,
        condition=condition,
        background=background,
    )
    if builtin:
        hook = hook_ready.completed(home, builtin, hook, EVERYWHERE if everywhere and not project else project, files)
        on = list(hook.on)
    elif project or everywhere or files:
        raise UsageError("--project, --everywhere and --files are for ready hooks", hint="see `flex hook add --help`")
    for fault in hook_faults(hook, name):
        raise UsageError(fault, hint="see `flex hook add --help`")
    if name in _RESERVED:
        raise UsageError(f"the name '{name}' is flex's own", hint="choose another")
    if form == "claude" and set(on) & set(TOOL_EVENTS) and set(terms(match)) & set(KINDS):
        raise UsageError("with --format claude, --match takes no kinds", hint="name its tools: Bash, or 'Edit|Write'")
    stored = stored_hook(hook, os.getcwd())
    if form == "claude":
        stored["plugin_root"] = _plugin_root(stored["command"])
    if not stored["command"][0].startswith((PLACEHOLDER, user_hooks.READY)):
        _check_program(stored["command"][0], words[0])
    if not builtin and (at := script_at(words)) and not os.path.isfile(stored["command"][at]):
        raise FlexError(f"cannot find the script {words[at]}; nothing was changed", hint="give its path")
    earlier = Registry(home).handlers().get(name)
    would_change = earlier and any(getattr(earlier, key) != stored[key] for key in stored)
    if would_change and not force:
        raise FlexError(f"you already have a hook named '{name}'", hint="add --force to replace it")
    result = hook_changes.store(home, {name: stored})
    hook_changes.add_notices(result, on, stored["timeout"])
    result.notices += [
        f"'{term}' matches only a tool of that very name; if you meant the kind {kind}, add the hook again with --force"
        for term, kind in tools.misspelt(stored["match"]).items()
    ]
    if form != "claude":
        result.notices += [
            f"'{term}' matches only a tool of that very name, which not every host has; the kind {kind} holds in all"
            for term, kind in tools.narrow_names(stored["match"]).items()
        ]
    places = f" in {installing.titles(result.hosts)}" if result.hosts else ""
    summary = f"{name} runs on {', '.join(on)}{places}: {hook_ready.describe(stored['command'])}"
    _report(home, name, result, summary, as_json)


@command.command()
def remove(name: Annotated[str, typer.Argument(metavar="NAME")], as_json: Json = False) -> None:
    """Remove one of your hooks, and the entries that only it needed."""
    home = Home()
    if name not in user_hooks.load(home)["hooks"]:
        _handler(_registry(home), name)
    if "/" in name:
        hint = f"run `flex hook off {name}`, or `flex uninstall --bundle {name.partition('/')[0]}`"
        raise FlexError(f"the hook '{name}' belongs to a bundle", hint=hint)
    _report(home, name, hook_changes.store(home, {name: None}), f"Removed {name}.", as_json)


@command.command("list")
def list_(as_json: Json = False) -> None:
    """List your hooks and those of bundles."""
    home = Home()
    known = _registry(home)
    rows = [_row(known, handler) for handler in known.handlers().values()]
    if as_json:
        emit(rows)
        return
    for row in rows:
        when = ", ".join(row["on"])
        if chosen := " ".join(filter(None, (row["match"], row["condition"]))):
            when += f" ({chosen})"
        off = "" if row["enabled"] else " (off)"
        where = ", ".join(row["hosts"]) or "no host"
        say(f"{row['name']}{off}: on {when}, in {where}")
        say(f"  {hook_ready.describe(row['command'])}")
        if row["imported_from"]:
            say(f"  follows {row['imported_from']}")
        if "pre_tool" in row["on"] and row["on_error"] == "allow":
            say("  if it fails, the call goes through")
    for bundle in dict.fromkeys(wiring.bundle for wiring in known.wirings if wiring.held_back()):
        note(f"The hooks of the bundle '{bundle}' are held back; `flex doctor` says why, and how to accept them.")
    if not rows:
        note("You have no hooks; `flex hook add` adds one.")
    if hosts := known.hosts_of(registry.OWN):
        own = phrases.listed(list(switches.HOOKS))
        note(f"flex's own hooks are {own}, in {', '.join(hosts)}; see `flex hook log`.")
    hook_memory.note_switches(home)
    hook_ready.note_unused([row["command"] for row in rows])


@command.command()
def test(
    name: Annotated[
        str, typer.Argument(metavar="NAME", help="Yours, brief or recall. None means all, and recall.")
    ] = "",
    on: Annotated[list[str] | None, typer.Option("--on", metavar="EVENT", help=_EVENTS_HELP)] = None,
    hosts: Annotated[list[str] | None, typer.Option("--host", metavar="HOST", help="May be repeated.")] = None,
    prompt: Annotated[str, typer.Option("--prompt", metavar="TEXT", help="The sample's prompt.")] = "Fix the tests.",
    line: Annotated[str, typer.Option("--command", metavar="TEXT", help="The sample's shell command.")] = "git status",
    tool: Annotated[
        str, typer.Option("--tool", metavar="TOOL", help="The sample's tool, by kind or name. By default, a match.")
    ] = "",
    path: Annotated[str, typer.Option("--path", metavar="FILE", help="The file that this tool names.")] = "README.md",
    as_json: Json = False,
) -> None:
    """Replay a sample event as each host would send it, and show the reply and the time."""
    home = Home()
    known = _registry(home)
    if name:
        handlers = [] if name in trial.EVENTS else [_handler(known, name)]
    else:
        handlers = [one for one in known.handlers().values() if one.enabled]
    for wiring in known.wirings:
        if any(handler in handlers for handler in wiring.handlers) and (reason := wiring.held_back()):
            message = f"the hooks of the bundle '{wiring.bundle}' are held back: {reason}"
            if name:
                raise FlexError(message, hint="`flex doctor` gives the command that accepts them")
            note(message)
            handlers = [handler for handler in handlers if handler not in wiring.handlers]
    remembering = trial.EVENTS.get(name or "recall", [])
    for event in set(on or ()) - set(EVENTS):
        raise UsageError(f"there is no event named '{event}'", hint=f"the events are {', '.join(EVENTS)}")
    chosen = [find(one) for one in hosts] if hosts else [host for host in HOSTS.values() if host.dialect]
    for host in chosen:
        if not host.dialect:
            raise UsageError(f"flex knows no hooks of {host.title}", hint="`flex hosts` shows what each host supports")
    handled = [event for one in handlers for event in one.on]
    events = on or [event for event in EVENTS if event in remembering or event in handled]
    outcomes = [
        _try(home, host, event, handlers, Sample(os.getcwd(), prompt, line, path, used), memory=bool(remembering))
        for event in events
        for used in ([tool] if tool else _tools_for(handlers, event))
        for host in chosen
        if host.dialect and event in host.dialect.names
    ]
    if as_json:
        emit([asdict(outcome) for outcome in outcomes])
    else:
        for outcome in outcomes:
            silence = "no reply" if outcome.hooks else "no hook matches the sample"
            reply = json.dumps(outcome.reply, ensure_ascii=False) if outcome.reply else silence
            say(f"{outcome.host:12} {outcome.event:13} {outcome.milliseconds:5} ms  {reply}")
            for text in outcome.faults + outcome.notices:
                say(f"{'':13}{text}")
    if any(outcome.faults for outcome in outcomes):
        raise typer.Exit(1)


@command.command()
def run(
    host: Annotated[str, typer.Argument(metavar="HOST")],
    event: Annotated[str, typer.Argument(metavar="EVENT")],
    bundle: Annotated[str | None, typer.Option("--bundle", metavar="NAME", help="Only this bundle's hooks.")] = None,
    scope: Annotated[Scope, typer.Option("--scope", help="Which config holds the entry.")] = Scope.user,
    as_json: Json = False,
) -> None:
    """What a host's entry starts: reads the host's payload, prints its reply, and always exits 0."""
    from flex.hooks.run import main

    main([host, event, "--scope", scope.value, *(("--bundle", bundle) if bundle else ())], recall.HANDLER)


command.command()(hook_replay.replay)
hook_import.register(command)
hook_memory.register(command)


def _registry(home: Home) -> Registry:
    known = Registry(home)
    known.raise_any_problem()
    return known


def _handler(known: Registry, name: str) -> Handler:
    handlers = known.handlers()
    if name in (recall.NAME, *switches.HOOKS):
        raise FlexError(f"the hook '{name}' is flex's own", hint=f"`flex hook off {name}` turns it off")
    if name not in handlers:
        hint = f"the hooks are {', '.join(handlers)}" if handlers else "`flex hook add` adds one"
        raise FlexError(f"there is no hook named '{name}'", hint=hint)
    return handlers[name]


def _try(home: Home, host: Host, event: str, handlers: list[Handler], sample: Sample, *, memory: bool) -> Outcome:
    if not memory or event not in trial.EVENTS[recall.NAME]:
        return rehearse(home, host, event, handlers, sample)
    reasons: list[str] = []
    outcome = rehearse(home, host, event, handlers, sample, trial.handler(reasons))
    outcome.notices.extend(reasons)
    return outcome


def _tools_for(handlers: list[Handler], event: str) -> list[str]:
    on_tools = [one for one in handlers if event in one.on and event in TOOL_EVENTS]
    return list(dict.fromkeys(map(tool_for, on_tools))) or [SHELL]


def _row(known: Registry, handler: Handler) -> dict[str, Any]:
    row = {key: value for key, value in vars(handler).items() if key not in _UNLISTED}
    if handler.format == "claude":
        row["match"] = handler.matcher
    return row | {"hosts": known.hosts_running(handler)}


def _plugin_root(words: list[str]) -> str:
    """Return the Claude Code plugin that the command's script lies in, or that it means by CLAUDE_PLUGIN_ROOT."""
    means_one = any("CLAUDE_PLUGIN_" in word for word in words)
    starts = [Path.cwd()] if means_one else [Path(word).parent for word in words if os.path.isfile(word)]
    for start in starts:
        for folder in (start, *start.parents):
            if (folder / ".claude-plugin" / "plugin.json").is_file():
                return str(folder)
    return os.getcwd() if means_one else ""


def _check_program(word: str, typed: str) -> None:
    if programs.find(word) or (word.endswith(".py") and os.path.isfile(word)):
        return
    if os.path.isfile(word):
        raise FlexError(f"{typed} is not executable; nothing was changed", hint=f"chmod +x {shlex.quote(typed)}")
    hint = f"for a shell line, write: -- sh -c {shlex.quote(typed)}" if " " in typed else "give its path"
    raise FlexError(f"cannot find the command {typed}; nothing was changed", hint=hint)


def _report(home: Home, name: str, result: Result, headline: str, as_json: bool) -> None:
    if as_json:
        emit({"hook": name} | hook_changes.as_json(result))
        return
    say(headline)
    installing.show_changes(home, result, dry_run=False)
    installing.show_notices(home, result)
