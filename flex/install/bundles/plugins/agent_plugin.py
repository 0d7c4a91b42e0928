"""Reads a plugin of the Agent Plugins specification, version 1.0.0, which says exactly what makes each part unfit."""

import posixpath
import re
from contextlib import suppress
from urllib.parse import urlsplit

import msgspec

from flex.install.bundles.manifest import Server
from flex.install.bundles.plugins import servers, skills
from flex.install.bundles.plugins.draft import Draft, Unfit, check_text
from flex.install.bundles.plugins.servers import DATA, ROOT
from flex.net.listening import is_loopback

MANIFEST, SERVERS = "plugin.json", "mcp.json"
SCHEMAS = "https://agent-plugins.org/schemas/"
VERSION = "1.0.0"

_NAME = re.compile(r"(?!.*(?:--|\.\.))[a-z0-9](?:[a-z0-9.-]{0,62}[a-z0-9])?")
_PLACEHOLDER = re.compile(r"\$\{(PLUGIN_ROOT|PLUGIN_DATA)\}")
_EXPANDED_BY_HOSTS = re.compile(r"\$[{\w]|\{\w+:|\{\w+_dir\}")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_HEADER_VALUE = re.compile(r"[^\x00-\x08\x0a-\x1f\x7f]*")
_VARIABLE_NAME = re.compile(r"[^=\0]+")


class _Author(msgspec.Struct, forbid_unknown_fields=True):
    name: str = ""
    email: str = ""
    url: str = ""


class _Manifest(msgspec.Struct):
    name: str
    version: str = ""
    description: str = ""
    author: _Author = msgspec.field(default_factory=_Author)
    homepage: str = ""
    repository: str = ""
    license: str = ""
    keywords: list[str] = []
    extensions: object = {}


class _Stdio(msgspec.Struct, tag="stdio", forbid_unknown_fields=True):
    command: str
    args: list[str] = []
    env: dict[str, str] = {}
    cwd: str = ROOT


class _Http(msgspec.Struct, tag="streamable-http", forbid_unknown_fields=True):
    url: str
    headers: dict[str, str] = {}


def is_one(draft: Draft, *, has_other_manifest: bool) -> bool:
    """Tell whether the folder claims this format. Beside a host's manifest, only its `$schema` says so."""
    if not draft.has(MANIFEST):
        return False
    if not has_other_manifest:
        return True
    with suppress(Unfit):
        return str(draft.json(MANIFEST).get("$schema")).startswith(SCHEMAS)
    return False


def read(draft: Draft) -> None:
    with draft.reading_manifest():
        _read_manifest(draft)
    if draft.has("skills"):
        skills.add_below(draft, "skills", strict=True)
    if draft.has(SERVERS):
        with draft.reading("servers", SERVERS):
            _read_servers(draft)


def _read_manifest(draft: Draft) -> None:
    stored = draft.json(MANIFEST)
    _check_schema(stored.pop("$schema", None), MANIFEST)
    try:
        manifest = msgspec.convert(stored, _Manifest)
    except (msgspec.ValidationError, UnicodeEncodeError) as error:
        raise Unfit(f"{MANIFEST} is not valid ({error})") from error
    if not _NAME.fullmatch(manifest.name):
        raise Unfit(f"the `name` in {MANIFEST} must be up to 64 small letters and digits, with single - or . between")
    draft.name = manifest.name
    for key in stored:
        if key not in _Manifest.__struct_fields__:
            draft.leave_out("field", key, f"{MANIFEST} may not have it, so it is ignored")
    if not isinstance(manifest.extensions, dict):
        draft.leave_out("field", "extensions", "it is not an object, so it is ignored")


def _check_schema(declared: object, file: str) -> None:
    known = f"{SCHEMAS}{VERSION}/{file.removesuffix('.json')}.schema.json"
    if declared != known:
        raise Unfit(f"the `$schema` of {file} is {declared!r}, and flex knows Agent Plugins {VERSION}: {known}")


def _read_servers(draft: Draft) -> None:
    stored = draft.json(SERVERS)
    _check_schema(stored.get("$schema"), SERVERS)
    if stored.keys() != {"$schema", "mcpServers"} or not isinstance(stored["mcpServers"], dict):
        raise Unfit(f"{SERVERS} must hold `$schema`, the object `mcpServers`, and nothing else")
    # A host's manifest beside this one lists the same servers in its own way.
    draft.servers.clear()
    for name, value in stored["mcpServers"].items():
        with draft.reading("server", name):
            draft.add(draft.servers, name, _server(value))


def _server(value: object) -> Server:
    if isinstance(value, dict) and value.get("type") == "sse":
        raise servers.unknown_transport("sse")
    check_text(value)
    try:
        declared = msgspec.convert(value, _Stdio | _Http)
    except msgspec.ValidationError as error:
        raise Unfit(str(error)) from error
    return _local(declared) if isinstance(declared, _Stdio) else _remote(declared)


def _local(declared: _Stdio) -> Server:
    command = declared.command
    if command.startswith("./"):
        command = _below(ROOT, command)
    elif not re.fullmatch(r"[^\s/\\]+", command):
        raise Unfit("its command must be a program's bare name, or a path that starts with ./")
    if _PLACEHOLDER.search(declared.command):
        raise Unfit("its command may hold no placeholder")
    if {"PLUGIN_ROOT", "PLUGIN_DATA"} & declared.env.keys() or not all(map(_VARIABLE_NAME.fullmatch, declared.env)):
        raise Unfit("its env may not set PLUGIN_ROOT or PLUGIN_DATA, and no name there may hold a =")
    folder = _working_folder(declared.cwd)
    provided = {"PLUGIN_ROOT": ROOT, "PLUGIN_DATA": DATA}
    texts = [folder, command, *declared.args, *declared.env.values()]
    if not any(_EXPANDED_BY_HOSTS.search(_PLACEHOLDER.sub("", text)) for text in texts):
        return servers.started_in(folder, Server(command=command, args=declared.args, env=declared.env | provided))
    # Any other placeholder must stay text, so it is spelt in a way that only the shell puts together.
    words = [*(f"{name}={text}" for name, text in declared.env.items()), command, *declared.args]
    script = f"cd {_shell_word(folder)} && exec env -- {' '.join(map(_shell_word, words))}"
    return Server(command="sh", args=["-c", script], env=provided)


def _working_folder(cwd: str) -> str:
    if cwd.startswith("./"):
        return _below(ROOT, cwd)
    for base in (ROOT, DATA):
        if cwd == base or cwd.startswith(f"{base}/"):
            return _below(base, "." + cwd.removeprefix(base))
    raise Unfit(f"its cwd must start with ./, {ROOT} or {DATA}")


def _below(base: str, relative: str) -> str:
    path = posixpath.normpath(relative.replace("\\", "/"))
    if path.partition("/")[0] == "..":
        raise Unfit(f"the path {relative!r} leads outside the plugin")
    return base if path == "." else f"{base}/{path}"


def _shell_word(text: str) -> str:
    quoted = text.replace("'", "'\\''")
    pieces = _PLACEHOLDER.split(quoted)
    pieces[0::2] = [re.sub(r"[${]", r"\g<0>''", piece) for piece in pieces[0::2]]
    pieces[1::2] = [f"'\"${name}\"'" for name in pieces[1::2]]
    return f"'{''.join(pieces)}'"


def _remote(declared: _Http) -> Server:
    try:
        url = urlsplit(declared.url)
    except ValueError as error:
        raise Unfit("its url is not valid") from error
    is_safe = url.scheme == "https" or (url.scheme == "http" and is_loopback(url.hostname or ""))
    if not (is_safe and url.hostname) or "@" in url.netloc or "#" in declared.url:
        raise Unfit("its url must be HTTPS, or HTTP on this machine, without a login or a fragment")
    names = {name.lower() for name in declared.headers if _HEADER_NAME.fullmatch(name)}
    if len(names) < len(declared.headers) or not all(map(_HEADER_VALUE.fullmatch, declared.headers.values())):
        raise Unfit("it has a header that is not valid, or one header twice")
    if any(map(_EXPANDED_BY_HOSTS.search, [declared.url, *declared.headers.values()])):
        raise Unfit("its url or headers hold text that hosts would fill in from your variables", servers.BY_HAND)
    return Server(url=url.scheme + declared.url[len(url.scheme) :], headers=declared.headers)
