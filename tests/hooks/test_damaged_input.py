"""Calls and replies that are malformed. A guard still sees the call, and its refusal is not lost in silence."""

from types import SimpleNamespace

from flex.hooks import output, tools
from flex.hooks.claude import conditions
from flex.hooks.claude.calls import Call
from flex.hooks.command import Ended
from flex.hooks.event import Event
from tests.ready.test_guards import verdict

BLOCK = '{"decision": "block", "reason": "no"}'


def heard(printed, event="pre_tool", format="claude"):
    hook = SimpleNamespace(name="guard", format=format, command=["guard"])
    reply, fault = output.read(hook, event, Ended(stdout=printed if isinstance(printed, bytes) else printed.encode()))
    return reply.deny, bool(fault)


def test_a_refusal_stands_or_counts_as_a_failure():
    assert heard(BLOCK.encode("utf-16")) == ("no", False)
    assert heard('{"decision": "block", "reason": ["no"]}') == ("The hook 'guard' denied this call.", False)
    assert heard('{"deny": "no", "systemMessage": 1}', format="flex") == ("no", True)
    stray_quote, as_python = BLOCK.replace("no", 'no "rm"'), BLOCK.replace('"', "'")
    for broken in (stray_quote, as_python, f"Welcome!\n{BLOCK}", BLOCK[:-1], BLOCK.encode("utf-16-le")):
        assert heard(broken) == heard(broken, "prompt") == ("", True), broken
    assert heard("All is well.") == heard('Type "continue" to go on.', "prompt") == ("", False)


def test_no_path_or_address_keeps_a_call_from_its_guards():
    event = Event("pre_tool", "vscode", cwd="/shop")

    tools.describe(event, "read_file", {"filePath": "file://[/a", "path": "~\0", "file_path": "~\ud83d"})

    assert len(event.paths) == 2
    assert verdict("secrets", {"file_path": "file://[/home/ann/.netrc"}, tool="Read") == "deny"
    assert conditions.holds("WebFetch(domain:a.test)", Call("WebFetch", {"url": "http://["}), "/", "/", "/")


def test_a_line_that_multiplies_its_commands_is_asked_about():
    steps = [f"v{level}='{f'eval $v{level + 1};' * 30}'" for level in range(8)]

    assert verdict("destructive", ";".join([*steps, "eval $v0"])) == "ask"
