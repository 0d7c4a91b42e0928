"""Reads a server from a host's entry, by the shape in which flex would write it there."""

import os
import re
from collections.abc import Iterator
from typing import Any

from flex.catalogue.readers.files import table
from flex.install.bundles.manifest import Server
from flex.install.bundles.plugins.servers import BY_HAND, started_in
from flex.install.translate.outcomes import Unsupported
from flex.mirror.holdings import Entry, Holdings
from flex.web.sources.values import listed

# Hosts take these beside the keys that flex writes.
_ALSO = {"url": "<url>", "serverUrl": "<url>", "env": "<env>", "env_keys": "<env_names>", "cwd": "<cwd>"}
_TRANSPORTS = ("", "stdio", "local", "remote", "http", "streamablehttp")
_TOOL_LIMITS = (
    "enabled_tools",
    "disabled_tools",
    "includeTools",
    "excludeTools",
    "enabledTools",
    "disabledTools",
    "available_tools",
)
_DESCRIPTIVE = ("type", "transport", "transportType", "enabled", "disabled", "description", "source", "bundled")
_OF_THE_EDITOR = re.compile(r"\$\{(?:command:|config:|file\b|workspaceFolder)[^}]*\}|\{file:[^}]*\}")


def is_built_in(entry: Entry) -> bool:
    return entry.value.get("type") in ("builtin", "platform")


def is_off(entry: Entry) -> bool:
    # Hermes reads YAML 1.1, where `no` and `off` are false too.
    return str(entry.value.get("enabled")).lower() in ("false", "no", "off") or entry.value.get("disabled") is True


def read(holdings: Holdings, entry: Entry) -> Server:
    """Return the server with its variables as a bundle spells them, or raise `Unsupported`."""
    value = entry.value
    if isinstance(value.get("command"), dict):  # Zed once nested it.
        value = value | value["command"] | {"command": value["command"].get("path")}
    slots = {slot: value[key] for key, slot in _slots(entry).items() if value.get(key)}
    _refuse_what_would_differ(value, slots)

    def text(written: object) -> str:
        return _with_plain_variables(holdings, str(written).lower() if isinstance(written, bool) else str(written))

    if "<url>" in slots:
        headers = {name: text(one) for name, one in table(slots.get("<headers>")).items()}
        headers |= {name: f"${{{one}}}" for name, one in table(slots.get("<header_names>")).items()}
        if "<bearer_name>" in slots:
            headers["Authorization"] = f"Bearer ${{{slots['<bearer_name>']}}}"
        return Server(url=text(slots["<url>"]), headers=headers)
    words = listed(slots.get("<argv>")) or [slots.get("<command>"), *listed(slots.get("<args>"))]
    if not isinstance(words[0], str):
        raise Unsupported("it has neither a command nor a url", BY_HAND)
    env = {name: f"${{{name}}}" for name in listed(slots.get("<env_names>")) if isinstance(name, str)}
    env |= {name: text(one) for name, one in table(slots.get("<env>")).items() if one is not None}
    server = Server(command=text(words[0]), args=[text(word) for word in words[1:]], env=env)
    if "<cwd>" not in slots:
        return server
    folder = text(slots["<cwd>"])
    return started_in(holdings.home.expand(folder) if folder.startswith("~") else folder, server)


def other_settings(entry: Entry) -> Iterator[str]:
    """Yield the keys that stay behind, such as timeouts and approvals."""
    known = {*_slots(entry), *_DESCRIPTIVE}
    for key, value in entry.value.items():
        if value and key not in known and value != entry.declared.stdio.get(key) and key != "name":
            yield key


def _slots(entry: Entry) -> dict[str, str]:
    carried = {*_ALSO.values(), "<command>", "<args>", "<argv>", "<headers>", "<header_names>", "<bearer_name>"}
    shape = {**entry.declared.stdio, **(entry.declared.http or {})}
    return _ALSO | {key: slot for key, slot in shape.items() if isinstance(slot, str) and slot in carried}


def _refuse_what_would_differ(value: dict[str, Any], slots: dict[str, Any]) -> None:
    transport = str(value.get("type") or value.get("transport") or value.get("transportType") or "")
    is_sse = transport in ("", "remote") and str(slots.get("<url>")).partition("?")[0].rstrip("/").endswith("/sse")
    if is_sse or re.sub("[-_]", "", transport).lower() not in _TRANSPORTS:
        raise Unsupported("flex installs only stdio and streamable HTTP", "use its HTTP address, if it has one")
    tools = value.get("tools")
    is_limited = tools != ["*"] if isinstance(tools, list) else bool({"include", "exclude"} & table(tools).keys())
    if is_limited or any(value.get(key) for key in _TOOL_LIMITS):
        raise Unsupported("you have switched off some of its tools, and other hosts would offer them all", BY_HAND)


def _with_plain_variables(holdings: Holdings, text: str) -> str:
    host = holdings.host
    if "env:" in host.variable:
        text = text.replace("${userHome}", holdings.home.user).replace("${pathSeparator}", os.sep)
        if used := _OF_THE_EDITOR.search(text):
            raise Unsupported(f"only {host.title} can fill in {used[0]}", "use a path or a variable in its place")
        text = re.sub(re.escape(host.variable).replace("NAME", r"(\w+)"), r"${\1}", text)
    if host.name == "pi" and text.startswith("!"):
        raise Unsupported("pi runs a command for one of its values", "use a variable in its place")
    if host.name in ("gemini", "qwen", "pi"):
        text = re.sub(r"(?<![\w\\])\$([A-Z_][A-Z0-9_]*)\b", r"${\1}", text)
    return text
