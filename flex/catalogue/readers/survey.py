"""Walks every host that is present, by the same declarations that the installer uses."""

import os
from collections.abc import Callable, Iterator

from flex.base.home import Home
from flex.catalogue.readers import entries
from flex.catalogue.readers.files import Files, table
from flex.catalogue.readers.layouts import LAYOUTS, Layout, Site
from flex.catalogue.readers.tool import Setting, Tool
from flex.hosts import HOSTS, Host
from flex.hosts.dialect import HookFile
from flex.hosts.host import SHARED_SKILLS
from flex.install.planning.hook_entries import by_event


def survey(home: Home, files: Files, is_excluded: Callable[[str], bool]) -> list[Tool]:
    for host in HOSTS.values():
        files.look(host.place.resolve(home))
    hosts = [host for host in HOSTS.values() if host.detected(home)]
    found = [tool for host in hosts for tool in _user(home, files, host)]
    listed = {tool.path for tool in found}
    found += [
        tool for tool in entries.skills(files, SHARED_SKILLS.resolve(home), Setting(None)) if tool.path not in listed
    ]
    for project in _projects(home, files):
        if not is_excluded(project) and files.look(project):
            found += _in_project(home, files, hosts, project)
    return [tool for tool in found if not (tool.setting.project and is_excluded(tool.setting.project))]


def _layout(host: Host) -> Layout:
    return LAYOUTS.get(host.name, Layout())


def _main_config(home: Home, host: Host) -> str:
    return host.scopes["user"].servers[0].file.resolve(home, host.place.resolve(home))


def _user(home: Home, files: Files, host: Host) -> Iterator[Tool]:
    folder, setting, layout = host.place.resolve(home), Setting(host.name), _layout(host)
    for tool in _declared(home, files, host, folder, setting):
        if not (tool.kind == "skill" and layout.plugins_among_skills and _is_deep(folder, tool)):
            yield tool
    if layout.own_skills:
        yield from entries.skills(files, os.path.join(folder, "skills"), setting)
    yield from layout.more(Site(files, folder, _main_config(home, host), setting))


def _is_deep(folder: str, tool: Tool) -> bool:
    skill_folder = os.path.dirname(tool.path or "")
    return os.path.dirname(skill_folder) != os.path.join(folder, "skills")


def _projects(home: Home, files: Files) -> list[str]:
    configs = [files.config(_main_config(home, host)) for host in HOSTS.values() if _layout(host).lists_projects]
    paths = [path for config in configs for path in table(config, "projects")]
    named = {os.path.normpath(path) for path in paths if os.path.isabs(path)}
    return sorted(named - {home.user})


def _in_project(home: Home, files: Files, hosts: list[Host], project: str) -> list[Tool]:
    files.boundary = os.path.realpath(project)
    found: list[Tool] = []
    for host in hosts:
        setting = Setting(host.name, "project", project)
        if "project" in host.scopes:
            found += _declared(home, files, host, project, setting)
        if name := _layout(host).local_hooks:
            local = os.path.join(project, *name.split("/"))
            found += entries.hooks(table(files.config(local), "hooks"), local, setting)
    files.boundary = None
    return found


def _declared(home: Home, files: Files, host: Host, base: str, setting: Setting) -> Iterator[Tool]:
    """Yield the tools in the places that the host's declaration names."""
    scope = host.scopes[setting.scope]
    for servers in scope.servers:
        paths = [servers.file.resolve(home, base)]
        if servers.merged:
            paths = list(servers.file.matches(home, base))
        if servers.profiles:
            paths += servers.profiles.matches(home, base)
        for path in dict.fromkeys(paths):
            config = files.config(path)
            newer = table(config, *servers.newer_at) if servers.newer_at else {}
            yield from entries.servers(newer or table(config, *servers.at), path, setting)
    if isinstance(scope.hooks, HookFile):
        own = scope.hooks.file.resolve(home, base)
        for path in files.find(os.path.dirname(own), "*.json") if _layout(host).hook_folder else [own]:
            config = files.config(path)
            on = config.get("disableAllHooks") is not True
            lists = by_event(config.get("hooks")) if scope.hooks.one_list else table(config, *scope.hooks.under)
            yield from entries.hooks(lists, path, setting._replace(enabled=on))
        for path in scope.hooks.hides.matches(home, base) if scope.hooks.hides else ():
            yield from entries.hooks(table(files.config(path), "hooks"), path, setting)
    if scope.skills:
        yield from entries.skills(files, scope.skills.resolve(home, base), setting)
