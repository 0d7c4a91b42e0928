"""The elements in a task's text: the calls that the model wrote out, and what the user typed."""

from __future__ import annotations

import re
from collections.abc import Iterator

import msgspec

from flex.history.readers.messages.injected import without_blocks
from flex.history.readers.records import Kind

_TOOLS = (
    "execute_command|read_file|write_to_file|replace_in_file|apply_patch|search_files|list_files|use_mcp_tool"
    "|list_code_definition_names|browser_action|access_mcp_resource|load_mcp_documentation|ask_followup_question"
    "|attempt_completion|plan_mode_respond|act_mode_respond|new_task|new_rule|condense|summarize_task|report_bug"
    "|web_fetch|web_search|focus_chain|generate_explanation|use_skill|use_subagents"
)
_ELEMENT = re.compile(rf"<({_TOOLS}|thinking)>")
_ARGUMENT = re.compile(r"<(\w{1,40})>")
_FILE_TEXTS = ("content", "diff")
"""These may hold their own closing tag."""
_TYPED = re.compile(r"<(task|feedback|answer|user_message)>\n")
_LEAD_INS = (
    *("The user has provided feedback", "The user provided ", "The user denied this operation and provided"),
    *("New instructions for task continuation", "New message to respond to with", "[TASK RESUMPTION]"),
    *("You seem to be having trouble proceeding.", "[The user has switched to ACT MODE"),
)
"""How the sentences start that Cline puts before what was typed."""
_LONGEST_LEAD_IN = 3000


class Call(msgspec.Struct):
    name: str
    arguments: object
    id: str = ""


def pieces_of(reply: str) -> Iterator[Call | tuple[Kind, str]]:
    """Yield a reply's prose, thoughts and calls. An element that was cut off stays prose."""
    at = 0
    while opening := _ELEMENT.search(reply, at):
        closing = f"</{opening[1]}>"
        end = reply.find(closing, opening.end())
        if end < 0:
            break
        yield "assistant", reply[at : opening.start()].strip()
        inside = reply[opening.end() : end]
        if opening[1] == "thinking":
            yield "thinking", inside.strip()
        else:
            yield Call(opening[1], _arguments(inside))
        at = end + len(closing)
    yield "assistant", reply[at:].strip()


def _arguments(inside: str) -> dict[str, str]:
    found: dict[str, str] = {}
    at = 0
    while opening := _ARGUMENT.search(inside, at):
        name, closing = opening[1], f"</{opening[1]}>"
        find = inside.rfind if name in _FILE_TEXTS else inside.find
        end = find(closing, opening.end())
        if end < 0:
            break
        value = inside[opening.end() : end]
        found[name] = value.removeprefix("\n") if name in _FILE_TEXTS else value.strip()
        at = end + len(closing)
    return found


def typed_in(said: str, *, in_result: bool = False) -> str:
    """Return what a person typed in a block of text. A tool's result has it only after one of Cline's sentences."""
    said = without_blocks(said, "explicit_instructions").lstrip()
    opening = _TYPED.search(said, 0, _LONGEST_LEAD_IN)
    if not opening:
        return ""
    is_bare = opening.start() == 0 and not in_result
    if not is_bare and not said.startswith(_LEAD_INS):
        return ""
    inside, closed, _ = said[opening.end() :].partition(f"\n</{opening[1]}>")
    return inside.strip() if closed else ""
