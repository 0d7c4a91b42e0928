"""The words in which a host's hooks are declared: where its entries go, what it sends and what it takes back."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from flex.hosts.place import Place

    Shape = Mapping[str, object]
    Shapes = Mapping[str, Shape]
    """By event."""

EVENTS = (
    "session_start",
    "prompt",
    "pre_tool",
    "permission_request",
    "post_tool",
    "tool_failure",
    "subagent_start",
    "subagent_stop",
    "stop",
    "notification",
    "pre_compact",
    "post_compact",
    "session_end",
)
TOOL_EVENTS = ("pre_tool", "permission_request", "post_tool", "tool_failure")
MEMORY_EVENTS = ("session_start", "prompt", "stop", "pre_compact", "session_end")
REPLIES = ("context", "deny", "ask", "rewrite", "message")
"""`rewrite` stands for a hook's `command` and `input`."""
CONTEXT_EVENTS = ("session_start", "prompt", "pre_tool", "post_tool", "tool_failure", "subagent_start")
"""At the others, context would make some hosts go on with the turn, and others fail the hook."""
REPLY_CALL = "reply"
"""What an entry calls in place of an event, where the host sends the agent's reply apart from `stop`."""
HINT_CALLS = {
    "hint_call": "pre_tool",
    "hint_result": "post_tool",
    "hint_failure": "tool_failure",
}
"""What the entries for memory's hints call in place of an event, each with its event. They run no other hook."""

# Claude Code's spelling, which most hosts have borrowed in part.
NAMES = {
    "session_start": "SessionStart",
    "prompt": "UserPromptSubmit",
    "pre_tool": "PreToolUse",
    "permission_request": "PermissionRequest",
    "post_tool": "PostToolUse",
    "tool_failure": "PostToolUseFailure",
    "subagent_start": "SubagentStart",
    "subagent_stop": "SubagentStop",
    "stop": "Stop",
    "notification": "Notification",
    "pre_compact": "PreCompact",
    "post_compact": "PostCompact",
    "session_end": "SessionEnd",
}
# A field's key may be a path with dots, or several joined by `|`, of which the first that has a value counts.
FIELDS = {
    "event": "hook_event_name",
    "session": "session_id",
    "cwd": "cwd",
    "transcript": "transcript_path",
    "source": "source|trigger|notification_type|reason",
    "prompt": "prompt",
    "reply": "last_assistant_message",
    "tool": "tool_name",
    "tool_input": "tool_input",
    "tool_output": "tool_response",
    "error": "error",
    "message": "message",
    "agent_id": "agent_id",
    "agent_type": "agent_type",
}


def at(shape: Shape, *events: str) -> dict[str, Shape]:
    """Return the same shape of a reply for each of the events."""
    return dict.fromkeys(events, shape)


def specific(**fields: object) -> Shape:
    """Return a shape with the fields in the part of Claude Code's reply that is particular to the event."""
    return {"hookSpecificOutput": {"hookEventName": "<event>", **fields}}


def claudes_names(*events: str) -> dict[str, str]:
    return {event: NAMES[event] for event in events}


CONTEXT = specific(additionalContext="<text>")
DENY = specific(permissionDecision="deny", permissionDecisionReason="<text>")
DENY_PERMISSION = specific(decision={"behavior": "deny", "message": "<text>"})
BLOCK = {"decision": "block", "reason": "<text>"}
ASK = specific(permissionDecision="ask", permissionDecisionReason="<text>")
REWRITE = specific(updatedInput="<input>")
MESSAGE = {"systemMessage": "<text>"}
HANDLER = {"type": "command", "command": "<command>", "timeout": "<seconds>"}
GROUP = {"hooks": [HANDLER]}


class Failures:
    """How the event after a tool call shows that the call failed, in a host that has no event for that alone."""

    def __init__(
        self, *, error: str = "", exit_code: str = "", output: str = "", last_words: str = "", record: str = ""
    ) -> None:
        self.error = error
        """The payload's key that holds a text only after a failure."""
        self.exit_code = exit_code
        """The payload's key for a command's exit code."""
        self.output = output
        """The payload's key for what a command printed."""
        self.last_words = last_words
        """What stands before the exit code in the last lines of that."""
        self.record = record
        """The payload's key for the id under which the transcript has the exit code."""


class Dialect:
    """How a host's hooks speak: its names for events and fields, and the shapes of the replies that it takes."""

    def __init__(
        self,
        *,
        shell_tool: str,
        names: Mapping[str, str],
        replies: Mapping[str, Shapes],
        fields: Mapping[str, str] | None = None,
        no_objection: Shapes | None = None,
        failures: Failures | None = None,
        longest: Mapping[str, int] | None = None,
        caveats: Mapping[str, str] | None = None,
        unproven: tuple[str, ...] = (),
        wrapper: str = "",
        reply_event: str = "",
        reply_record: tuple[str, str] | None = None,
        reply_in_transcript: bool = False,
        turn_ended: tuple[str, str] | None = None,
        approves_all: tuple[str, str] | None = None,
        sub_agent_mark: str = "",
        editor_replies: Mapping[str, Shapes] | None = None,
        halts: bool = False,
        null_transcript: bool = False,
        unsaved_sessions: bool = False,
        guests: Mapping[str, str] | None = None,
        triggers: Mapping[str, str] | None = None,
        compaction: str = "session_start",
        empty_prompts: bool = False,
        agent_logs: str = "",
    ) -> None:
        self.shell_tool = shell_tool
        self.names = names
        """The host's name for each event that it has."""
        self.replies = replies
        """For each of `REPLIES`, its shape at each event that takes it."""
        self.fields = {**FIELDS, **(fields or {})}
        """The payload's key for each field; empty for one that it never sends."""
        self.no_objection = no_objection or {}
        """What each reply starts from, at the events where the host might read an empty one as a block."""
        self.failures = failures
        self.longest = longest or {}
        """The seconds after which the host gives up on an event's hooks, whatever the entry says."""
        self.caveats = caveats or {}
        """By event, where it falls short of what its name promises."""
        self.unproven = unproven
        """What no test shows on the real host, as `EVENT`, `REPLY` or `EVENT.REPLY`. Its source or docs say so."""
        self.wrapper = wrapper
        """The tag in which the host puts injected text into the prompt that it sends to later hooks."""
        self.reply_event = reply_event
        """The host's event that has the agent's reply, if its `stop` has not."""
        self.reply_record = reply_record
        """For a host that sends no reply: its transcript's name, and the type of the record with `data.content`."""
        self.reply_in_transcript = reply_in_transcript
        """It sends no reply, but has written it to its transcript by then, as a message with a `role`."""
        self.turn_ended = turn_ended
        """The key and value that tell the end of a turn from the other causes for which the host fires `stop`."""
        self.approves_all = approves_all
        """The key and value of the mode in which the host would answer `ask` by itself, with yes."""
        self.sub_agent_mark = sub_agent_mark
        """The key that only a sub-agent's payloads have, if the others have an agent's id too."""
        self.editor_replies = editor_replies or {}
        """What an editor takes that runs this host's entries, and that sends Claude Code's keys."""
        self.halts = halts
        """Around a tool call, `continue: false` ends its turn."""
        self.null_transcript = null_transcript
        """A null transcript says that it keeps none, and the event that ends a turn has only the reply."""
        self.unsaved_sessions = unsaved_sessions
        """A transcript that is null or missing says that the user told the host to keep nothing of the session."""
        self.guests = guests or {}
        """Other hosts that run this one's entries, each by a key or a `$VARIABLE` that only its events have."""
        self.triggers = triggers or {}
        """For an event that the host also fires in vain: the `trigger`, and the entry's matcher, of the real one."""
        self.compaction = compaction
        """What shows that it has compacted: a `session_start`, a `summary` in its history, or only `pre_compact`."""
        self.empty_prompts = empty_prompts
        """It also fires `prompt`, with no words, each time it hands tools' results to the model."""
        self.agent_logs = agent_logs
        """The folder of a `{session}`'s logs, in a host whose `stop` names neither the agent nor its reply."""

    def takes(self, event: str, reply: str) -> bool:
        return event in self.replies.get(reply, ())

    def is_proven(self, event: str, reply: str = "") -> bool:
        """Return whether the tests of a verified host show this event, or this reply at it."""
        return not {event, reply, f"{event}.{reply}"} & set(self.unproven)

    def fired_as(self, event: str) -> list[str]:
        """Return the host's events that may stand for this one."""
        names = [self.names[event]]
        if event == "tool_failure" and self.failures:
            names.append(self.names["post_tool"])
        if event == "stop" and self.reply_event:
            names.append(self.reply_event)
        return list(dict.fromkeys(names))


def plugin_dialect(
    shell_tool: str,
    *,
    lacks: tuple[str, ...],
    takes: Mapping[str, tuple[str, ...]],
    caveats: Mapping[str, str],
    unproven: tuple[str, ...],
    names_transcript: bool = False,
) -> Dialect:
    """Return what flex's own plugins in integrations/ speak. `takes` has the events of each reply."""
    shapes: dict[str, Shape] = {reply: {reply: "<text>"} for reply in REPLIES}
    shapes["rewrite"] = {"input": "<input>"}
    transcript = FIELDS["transcript"] if names_transcript else ""
    return Dialect(
        shell_tool=shell_tool,
        names={name: name for name in EVENTS if name not in lacks},
        replies={reply: at(shapes[reply], *events) for reply, events in takes.items()},
        fields={"event": "", "transcript": transcript, "reply": "reply", "tool_output": "tool_output"},
        unsaved_sessions=names_transcript,
        approves_all=("permission_mode", "bypassPermissions"),
        caveats=caveats,
        unproven=unproven,
    )


class HookFile:
    """A config with a list of entries for each event."""

    def __init__(
        self,
        file: Place,
        syntax: str = "json",
        *,
        under: tuple[str, ...] = ("hooks",),
        entry: Shape = GROUP,
        other_entries: Shapes | None = None,
        one_list: bool = False,
        edition: Place | None = None,
        hides: Place | None = None,
        first_at: tuple[str, ...] = (),
        version: int = 0,
        windows_shell: str = "powershell",
        review: str = "",
    ) -> None:
        self.file = file
        self.syntax = syntax
        self.under = under
        """The map that holds the lists."""
        self.entry = entry
        self.other_entries = other_entries or {}
        """The events whose entries have another shape."""
        self.one_list = one_list
        """`under` is one list for all events, and each entry names its own under `event`."""
        self.edition = edition
        """The folder of the one edition of the host that runs hooks."""
        self.hides = hides
        """A config whose list for an event, under `hooks`, the host reads only while this file has none for it."""
        self.first_at = first_at
        """The host's names for the events at which the first entry that decides wins. flex's goes first there."""
        self.version = version
        """What the key `version` must hold, if the host asks for one."""
        self.windows_shell = windows_shell
        """`bash`, `cmd`, `powershell`, or `pipeline`: PowerShell, with the line put after `$input |`."""
        self.review = review
        """How the user reviews entries, if the host runs none before that. It keeps reviews in its main config."""

    def list_of(self, event: str) -> tuple[str, ...]:
        """Return the keys of the list for an event, which has the host's name."""
        return self.under if self.one_list else (*self.under, event)


class HookScripts:
    """A folder in which the host runs each script that is named after an event. All bundles share the scripts."""

    def __init__(self, folder: Place) -> None:
        self.folder = folder


class Plugin:
    """Code that the host loads, one copy for each bundle. `{id}` in a path or key is that copy's name."""

    def __init__(
        self,
        files: Mapping[str, tuple[str, ...]],
        *,
        switches: tuple[tuple[str, ...], ...] = (),
        listed_in: tuple[str, ...] = (),
        allowed_by: tuple[str, ...] = (),
        slot: tuple[str, ...] = (),
        slot_files: Mapping[str, tuple[str, ...]] | None = None,
        note: str = "",
    ) -> None:
        self.files = files
        """Each file, relative to the host's folder, and the files in integrations/ that are joined to make it."""
        self.switches = switches
        """Keys of the host's main config that must be true."""
        self.listed_in = listed_in
        """A list there that must name the plugin."""
        self.allowed_by = allowed_by
        """A list that must name it only if the user has one: making that list would shut other plugins out."""
        self.slot = slot
        """The key that names the host's one memory provider."""
        self.slot_files = slot_files or {}
        """The files that differ while the plugin holds the slot."""
        self.note = note
