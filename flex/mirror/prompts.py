"""Reads a command or a sub-agent from a host's file, into the spelling of a bundle."""

import re
from dataclasses import replace
from pathlib import Path

from flex.base import limits
from flex.base.encoding import NotUtf8, decode
from flex.hosts import Host
from flex.install.bundles.part_files import Page
from flex.install.bundles.parts import Agent, Command
from flex.install.translate.outcomes import Unsupported

_COUNT_FROM_ONE = ("codex", "opencode", "kilo")
"""In their commands, `$1` is the first argument."""
_BODY_KEYS = ("prompt", "developer_instructions")


def page_of(file: Path) -> Page:
    """Read Markdown with front matter, or the TOML of Gemini CLI and Codex. Raise `Unsupported` if that fails."""
    try:
        text = decode(limits.read_whole(file, limits.TOML_BYTES))
        if file.suffix != ".toml":
            return Page(text)
        values = limits.load_toml(text.replace("\r\n", "\n"))
    except (NotUtf8, limits.OverLimit) as error:
        raise Unsupported(f"{file} {error}", "correct that file") from error
    except OSError as error:
        raise Unsupported(f"cannot read {file}: {error.strerror}", "correct that file") from error
    except ValueError as error:
        raise Unsupported(f"{file} is not valid TOML", "correct that file") from error
    page = Page("")
    page.body = next((str(values[key]) for key in _BODY_KEYS if key in values), "")
    page.values = {key: [str(value)] for key, value in values.items() if key not in _BODY_KEYS}
    return page


def command(host: Host, page: Page) -> Command:
    way, found = host.scopes["user"].commands, page.command()
    if way and way.native:
        return found
    prompt = found.prompt
    if host.name == "gemini":
        prompt = prompt.replace("{{args}}", "$ARGUMENTS")
        prompt = prompt.replace("!`", "! `")  # That is only text there.
        prompt = re.sub(r"!\{([^{}`\n]+)\}", r"!`\1`", prompt)
        prompt = re.sub(r"@\{([^{}\n]+)\}", r"@\1", prompt)
    if host.name in _COUNT_FROM_ONE:
        prompt = re.sub(r"(?<![$\\])\$([1-9])(?!\w|[.,]\d)", lambda used: f"${int(used[1]) - 1}", prompt)
    runs_shell = host.name in ("gemini", "opencode", "kilo")
    if runs_shell:
        # In a bundle, a shell line starts a word.
        prompt = re.sub(r"(?<=\S)(?=!`[^`]+`)", " ", prompt)
    return replace(found, prompt=prompt, model="", allowed_tools=(), runs_shell=runs_shell)


def agent(host: Host, page: Page) -> Agent:
    """Return the sub-agent with no tool that it lacks in its own host."""
    way, found = host.scopes["user"].agents, page.agent()
    if way and way.native:
        return found
    if page.text("mode") == "primary" or page.text("kind") == "remote":
        raise Unsupported("it is no local sub-agent", "make its prompt a skill")
    names = way.tools if way else {}
    allowed = page.tools("allowed-tools") or found.tools
    tools = None
    if allowed is not None and "*" not in allowed:
        tools = [tool for tool, theirs in names.items() if theirs.split()[0] in allowed]
        if allowed and not tools:
            raise Unsupported("flex knows none of its tools", "write it in each host yourself")
    barred = _barred(page)
    denied = [tool for tool, theirs in names.items() if barred & {"*", tool.lower(), *theirs.split()}]
    is_read_only = found.read_only or page.text("sandbox_mode") == "read-only"
    return replace(found, tools=tools, denied_tools=[*found.denied_tools, *denied], read_only=is_read_only, model="")


def _barred(page: Page) -> set[str]:
    """Return the tools that OpenCode's maps take away, in whole or in part."""
    barred = {"*"} if page.text("permission") == "deny" else set()
    for key, values in page.values.items():
        section, _, rest = key.partition(".")
        if section in ("tools", "permission") and rest and {"false", "deny"} & set(values):
            barred.add(rest.partition(".")[0])
    return barred
