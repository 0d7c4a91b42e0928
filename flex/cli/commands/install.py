"""`flex install`."""

from dataclasses import replace
from typing import Annotated

import typer

from flex.base.errors import UsageError
from flex.base.home import Home
from flex.cli import completing
from flex.cli.install import fetching, installing
from flex.cli.install.installing import Scope, ScopeOption
from flex.cli.options import DryRun, Json, NoEmbed, Yes
from flex.cli.output import emit, say
from flex.hosts import HOSTS
from flex.install import installer, status
from flex.install.bundles import flex_bundle
from flex.install.bundles.manifest import Bundle
from flex.install.fetched.changes import Choices
from flex.install.result import Result
from flex.install.storage import ledger

FIRST_PROMPT = "Use flex to tell me what I worked on this week."


def command(
    hosts: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="HOST",
            autocompletion=completing.hosts,
            help="See `flex hosts`. `all` means those detected. None means those that have flex, or at first all.",
        ),
    ] = None,
    scope: ScopeOption = Scope.user,
    bundle: Annotated[
        str | None,
        typer.Option("--bundle", metavar="SOURCE", help="In place of flex: a folder, a git URL or owner/repo."),
    ] = None,
    plugin: Annotated[str, typer.Option("--plugin", metavar="NAME", help="Which plugin of a marketplace.")] = "",
    ref: Annotated[str, typer.Option("--ref", metavar="REF", help="A branch, tag or commit of the source.")] = "",
    locked: Annotated[bool, typer.Option("--locked", help="Install the bundles of this project's flex.lock.")] = False,
    check: Annotated[bool, typer.Option("--check", help="Only verify flex.lock, and the named hosts' files.")] = False,
    yes: Yes = False,
    dry_run: DryRun = False,
    force: Annotated[
        bool, typer.Option("--force", help="Replace an entry or skill of the same name. Uninstall brings it back.")
    ] = False,
    program: Annotated[str, typer.Option("--command", metavar="PATH", help="The command that hosts start.")] = "",
    memory_slot: Annotated[
        bool, typer.Option("--memory-slot", help="Become OpenClaw's or Hermes's memory provider, until uninstall.")
    ] = False,
    memory_tool: Annotated[
        bool, typer.Option("--memory-tool", help="Add the tool flex_memory, so a host without a shell can keep notes.")
    ] = False,
    no_mcp: Annotated[bool, typer.Option("--no-mcp", help="Leave out the MCP server.")] = False,
    no_hooks: Annotated[bool, typer.Option("--no-hooks", help="Leave out hooks.")] = False,
    no_skills: Annotated[bool, typer.Option("--no-skills", help="Leave out skills.")] = False,
    no_instructions: Annotated[bool, typer.Option("--no-instructions", help="Leave out instructions.")] = False,
    no_commands: Annotated[bool, typer.Option("--no-commands", help="Leave out a bundle's commands.")] = False,
    no_agents: Annotated[bool, typer.Option("--no-agents", help="Leave out a bundle's sub-agents.")] = False,
    no_rules: Annotated[bool, typer.Option("--no-rules", help="Leave out a bundle's rules for paths.")] = False,
    no_permissions: Annotated[
        bool, typer.Option("--no-permissions", help="Leave out a bundle's permission rules.")
    ] = False,
    no_approve: Annotated[bool, typer.Option("--no-approve", help="Do not approve the tool in advance.")] = False,
    no_index: Annotated[bool, typer.Option("--no-index", help="Build no history cell.")] = False,
    no_embed: NoEmbed = False,
    no_service: Annotated[bool, typer.Option("--no-service", help="Start no background service.")] = False,
    # install.sh adds this when it has replaced an earlier version.
    upgrade: Annotated[bool, typer.Option("--upgrade", hidden=True)] = False,
    as_json: Json = False,
) -> None:
    """Connect your coding agents to flex, or to any plugin or bundle."""
    home = Home()
    left_out = {
        "mcp": no_mcp,
        "hooks": no_hooks,
        "skills": no_skills,
        "instructions": no_instructions,
        "approve": no_approve,
        "commands": no_commands,
        "agents": no_agents,
        "rules": no_rules,
        "permissions": no_permissions,
    }
    without = [part for part, is_out in left_out.items() if is_out]
    is_locked = locked or check
    if is_locked and bundle is not None:
        raise UsageError("--locked and --check take their bundles from flex.lock", hint="leave out --bundle")
    if (plugin or ref) and bundle is None:
        raise UsageError("--plugin and --ref need a source", hint="add --bundle SOURCE")
    project = installing.project_of(home, Scope.project if is_locked else scope)
    if is_locked or (bundle is not None and (plugin or ref or not fetching.is_users_own(home, bundle))):
        if memory_slot or memory_tool or program:
            raise UsageError("--command, --memory-slot and --memory-tool are not for plugins", hint="leave them out")
        choices, flags = Choices(hosts or [], without, force), fetching.Flags(yes, dry_run, as_json)
        if bundle is not None:
            fetching.install(home, project, bundle, plugin, ref, choices, flags)
        elif project and check:
            fetching.check_locked(home, project, choices, as_json=as_json)
        elif project:
            fetching.install_locked(home, project, choices, flags)
        return
    chosen = flex_bundle.load() if bundle is None else Bundle.load(home.expand(bundle))
    is_flex = chosen.name == flex_bundle.NAME
    repeated = is_flex and (upgrade or not hosts) and bool(status.installed_hosts(home))
    result = installer.install(
        home,
        chosen,
        hosts or [],
        project=project,
        without=without,
        command=program,
        memory_slot=memory_slot,
        memory_tool=memory_tool,
        force=force,
        upgrade=upgrade,
        dry_run=dry_run,
    )
    installing.note_if_no_host(result)
    names_no_host = hosts in (None, [], ["all"])
    if is_flex and scope is Scope.user and names_no_host and not (repeated or upgrade):
        result.notices += _hosts_left_alone(home, result)
    if is_flex:
        result.notices += fetching.locked_but_absent(home, project)
    if not dry_run:
        result.notices += _held_back_hooks(home) if is_flex else installing.broken_server(home, chosen.name)
    if not as_json:
        # What a host cannot take was told when it was connected.
        is_same_hosts = repeated and not hosts and scope is Scope.user
        _show(home, replace(result, skipped=[]) if is_same_hosts else result, chosen.name, dry_run=dry_run)
    report = installing.summary(result, chosen.name, scope, dry_run=dry_run)
    access = None
    if is_flex and result.hosts and not dry_run:
        from flex.cli.install import bootstrap
        from flex.notes.upkeep import project_notes

        project_notes.after_install(home, project)
        report |= bootstrap.after_install(
            home,
            result.hosts,
            index=not no_index,
            embed=not no_embed,
            service=not no_service,
            repeated=repeated,
            quiet=as_json,
        )
        if not no_mcp:
            report["access"] = access = bootstrap.describe_access(home, result.hosts)
    has_failed = bool(report.get("unread"))
    if as_json:
        emit(report)
    elif not (dry_run or has_failed):
        _say_what_next(result, access)
    if has_failed:
        raise typer.Exit(1)


def _say_what_next(result: Result, access: list[str] | None) -> None:
    """Tell the user how to begin. `access` says what agents may read, if they were given flex's tool."""
    if access is not None:
        start = "Start a new agent session (one that is running does not see flex), and type:"
        say("\n".join(["", *access, "", start, f"  {FIRST_PROMPT}"]))
    elif result.changes and result.hosts:
        say(f"\nStart a new session of {installing.titles(result.hosts)} to load it.")


def _hosts_left_alone(home: Home, result: Result) -> list[str]:
    left = [host for host in HOSTS.values() if host.named_only and host.name not in result.hosts]
    return [installer.left_alone_notice(host) for host in left if host.detected(home)]


def _held_back_hooks(home: Home) -> list[str]:
    findings = status.held_back(home, ledger.load(home))
    return [f"{finding.reason}; review it, then run: {finding.next}" for finding in findings]


def _show(home: Home, result: Result, name: str, *, dry_run: bool) -> None:
    if result.changes and not dry_run:
        say(f"Installed {name} in {installing.titles(result.hosts)}:" if result.hosts else "Changed:")
    elif result.hosts and not result.changes:
        say(f"{name} is up to date in {installing.titles(result.hosts)}; nothing to change.")
    installing.show_changes(home, result, dry_run=dry_run)
    installing.show_notices(home, result)
