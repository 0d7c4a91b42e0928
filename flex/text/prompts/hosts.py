"""What each host, and the launchers and plugins that drive it, put around a request or send in the user's name."""

from __future__ import annotations

from flex.text.prompts.shapes import Answers, Block, Element, Envelope, Preamble, Sent, Skill, Template, Wrapper

AGENT, NOTICE, NOTHING = "agent_prompt", "notice", ""

LAUNCHER_ELEMENTS: tuple[Wrapper, ...] = (
    *map(Element, ("system_instruction", "system-instruction", "system_instructions", "system-instructions")),
    *map(Element, ("user-preferences", "user_instructions", "environment_context", "system_reminder")),
)
"""Launchers put their instructions in these, on any host. So might a person, so what they hold is kept apart."""

_CODEX_HEADINGS = ("\n## My request for Codex:", "\n## My request:")
_CODEX_COMMENTS = ("# Diff comments:", "# Browser comments:", "# Review findings:", "# Response annotations:")
_CODEX_CONTEXT = (
    *("# Context from my IDE", "# Files mentioned by the user:", "# Files pasted by the user:", "# Selected text:"),
    *("# In app browser", "# Chrome tabs:", "# Applications mentioned by the user:", "<in-app-browser-context"),
)
_CLOSER_LOOK = "]\n[If you need a closer look, "

WRAPPERS: dict[str, tuple[Wrapper, ...]] = {
    "claude-code": (
        Envelope(
            "Implement the following plan:\n\n",
            "\n\nIf this plan can be broken down into multiple independent tasks",
            "\n\nIf you need specific details from before exiting plan mode",
            remark="\n\nUser feedback on this plan: ",
        ),
        *map(Element, ("system-reminder", "ide_opened_file", "ide_selection", "ide_diagnostics")),
    ),
    "codex": (
        *(Preamble(opening, _CODEX_HEADINGS, _CODEX_COMMENTS) for opening in _CODEX_CONTEXT + _CODEX_COMMENTS),
        Element("in-app-browser-context"),
        Envelope("## My request for Codex:\n"),
        Envelope("## My request:\n"),
        Envelope("PLEASE IMPLEMENT THIS PLAN:\n"),
        Block("A previous agent produced the plan below to accomplish the user's task.", "and verification."),
        Answers("send_user_message_question_reply"),
        Template("/init", "Generate a file named AGENTS.md that serves as a contributor guide for this repository.\n"),
    ),
    "gemini": (
        Envelope("User steering update:\n<user_input>\n", "\n</user_input>"),
        Envelope("User hints:\n<user_input>\n", "\n</user_input>"),
        Template("/init", "You are an AI agent that brings the power of Gemini directly into the terminal."),
    ),
    "opencode": (
        Template(
            "/init",
            "Create or update `AGENTS.md` for this repository.\n\nThe goal is a compact instruction file",
            before=("User-provided focus or constraints (honor these):",),
            after=("\n## How to investigate",),
        ),
        Template(
            "/init",
            "Please analyze this codebase and create an AGENTS.md file containing:\n1. Build/lint/test commands",
            before=("\nIf there's already an AGENTS.md, ",),
        ),
        Template(
            "/review",
            "You are a code reviewer. Your job is to review code changes and provide actionable feedback.\n\n---",
            before=("\nInput:",),
            after=("\n---\n\n## Determining What to Review",),
        ),
        Element("system-reminder"),
    ),
    "pi": (Block('<file name="', "</file>"), Skill("/skill:", '<skill name="', '" location="', "\n</skill>")),
    "qwen": (
        Element("system-reminder"),
        Skill("/", "Base directory for this skill: ", "\nImportant: ALWAYS ", "\n<skill-args>", "</skill-args>"),
    ),
    "grok": (
        Envelope("The user sent a message while you were working:\n<user_query>\n", "\n</user_query>"),
        Envelope("The user interrupted the previous turn:\n<user_query>\n", "\n</user_query>"),
    ),
    "hermes": (
        Block("[The user attached an image", _CLOSER_LOOK, "[image]"),
        Block("[The user sent an image", _CLOSER_LOOK, "[image]"),
        Block("[The user attached an image", "]\n[Examine it with ", "[image]"),
        Template(
            "/learn",
            "[/learn] The user wants you to learn",
            before=("\nTHE REQUEST:\n", "\nWHAT TO LEARN FROM:\n"),
            after=("\n\nThe request is open-ended", "\n\nDo this:\n"),
            default="the workflow we just went through in this conversation",
        ),
        Template("/init", "[/init] The user wants you to", before=("defaults above where they conflict):\n",)),
    ),
}

SENT: dict[str, tuple[Sent, ...]] = {
    "claude-code": (
        Sent(NOTICE, "Another Claude session sent a message", ending="}\n</teammate-message>", holding="idle_notif"),
        Sent(NOTICE, "<teammate-message ", ending="}\n</teammate-message>", holding="idle_notif"),
        Sent(AGENT, "Another Claude session sent a message:\n<"),
        Sent(AGENT, "Another Claude session sent a message while you were working:\n"),
        Sent(AGENT, "A peer session sent a message while you were working:\n"),
        Sent(AGENT, "<teammate-message", ending="</teammate-message>"),
        Sent(AGENT, "<cross-session-message ", ending="</cross-session-message>"),
        Sent(AGENT, "<agent-message ", ending="</agent-message>"),
        Sent(AGENT, "<scheduled-task ", ending="</scheduled-task>"),
        Sent(NOTICE, "<task-notification>", holding="</task-id>"),
        Sent(NOTICE, "<task-notification>", holding="</status>", ending="</task-notification>"),
        Sent(NOTICE, "Stop hook feedback:\n["),
        # Another memory tool's observer, which retells a session.
        Sent(NOTICE, "<observed_from_primary_session>", holding="</observed_from_primary_session>"),
        Sent(NOTICE, "You are ", holding="\n<observed_from_primary_session>\n"),
        Sent(NOTICE, "Hello memory agent", holding="\n<observed_from_primary_session>\n"),
        Sent(NOTICE, "--- MODE SWITCH: PROGRESS SUMMARY ---\n"),
    ),
    "codex": (
        Sent(NOTICE, "The following is the Codex agent history", holding=">>> TRANSCRIPT"),
        Sent(NOTICE, "<hook_prompt ", ending="</hook_prompt>"),
        Sent(NOTICE, "<turn_aborted>", ending="</turn_aborted>"),
        Sent(NOTICE, "<subagent_notification>", ending="</subagent_notification>"),
        Sent(AGENT, "<heartbeat>", ending="</heartbeat>"),
        Sent(AGENT, "<codex_delegation>", ending="</codex_delegation>"),
        Sent(AGENT, "Automation: ", holding="\nAutomation ID: "),
    ),
    "gemini": (
        Sent(NOTHING, "This is the Gemini CLI. We are setting up the context"),
        Sent(NOTHING, "System: Potential loop detected"),
        Sent(NOTHING, "System: Please continue.", ending="Please continue."),
        Sent(NOTHING, "[Function Response:"),
        Sent(NOTHING, "Binary content of type", ending="."),
        Sent(NOTICE, "Here is the user's editor context as a JSON object.", ending="```"),
        Sent(NOTICE, "Here is a summary of changes in the user's editor context", ending="```"),
        Sent(NOTICE, "User has manually exited Plan Mode. Switching to ", ending=")."),
        Sent(NOTICE, "Background execution update:\n<background_output>"),
        Sent(NOTICE, "- **Workspace Directories:**\n", holding="\n- **Directory Structure:**"),
    ),
    "opencode": (
        Sent(NOTICE, ending="\n<!-- OMO_INTERNAL_INITIATOR -->"),
        Sent(NOTICE, "[SYSTEM DIRECTIVE: OH-MY-OPENCODE"),
        Sent(NOTICE, "<system-reminder>", ending="</system-reminder>"),
    ),
    "grok": (
        Sent(AGENT, "<system-reminder>\nThis is a scheduled task execution"),
        Sent(NOTICE, "<system-reminder>", ending="</system-reminder>"),
    ),
    "droid": (
        Sent(AGENT, "# Task Tool Invocation\n", holding="\n---BEGIN TASK FROM PARENT AGENT---\n"),
        Sent(NOTICE, "<system-notification>", ending="</system-notification>"),
        Sent(NOTICE, "Background task ", holding=".\ntask_id: "),
        Sent(NOTHING, "Request interrupted by user", ending="by user"),
        Sent(NOTHING, "Request cancelled by user", ending="by user"),
    ),
    "hermes": (
        Sent(NOTHING, "[System: ", ending="]"),
        Sent(NOTHING, "[SYSTEM: ", ending="]"),
        Sent(NOTHING, "[IMPORTANT: Background process"),
        Sent(NOTHING, "[IMPORTANT: MCP servers", ending="]"),
        Sent(NOTHING, "[IMPORTANT: Watch"),
        Sent(NOTHING, "[Continuing toward "),
        Sent(NOTHING, "[Your active task list was preserved"),
        Sent(NOTHING, "You've reached the maximum number of tool-calling iterations"),
        *(Sent(NOTICE, opening) for opening in ("[System: ", "[SYSTEM: ", "[IMPORTANT: MCP", "[ASYNC DELEGATION ")),
        Sent(NOTICE, "[The work looks complete, but the task is still open]\n"),
        Sent(AGENT, "[Heartbeat — recurring instruction"),
        Sent(AGENT, "[/loop wakeup #"),
    ),
    "openclaw": (
        Sent(NOTHING, "[OpenClaw heartbeat", ending="]"),
        Sent(NOTICE, "[OpenClaw heartbeat"),
        Sent(NOTHING, "Read HEARTBEAT.md if it exists", holding="HEARTBEAT_OK"),
        Sent(NOTHING, "Follow the heartbeat monitor scratch context when provided."),
        *(Sent(NOTICE, f"[OpenClaw {wake}]") for wake in ("exec completion", "cron wake", "session event")),
        Sent(NOTHING, "Pre-compaction memory flush."),
        Sent(NOTHING, "A new session was started via /new"),
        Sent(NOTHING, "OpenClaw runtime context"),
        Sent(AGENT, "[cron:"),
        Sent(AGENT, "[Subagent Context]"),
    ),
}

# A Cowork task is a run of Claude Code.
WRAPPERS["claude-desktop"] = (Element("uploaded_files"), *WRAPPERS["claude-code"])
SENT["claude-desktop"] = SENT["claude-code"]
WRAPPERS["kilo"], SENT["kilo"] = WRAPPERS["opencode"], SENT["opencode"]

ROUTINES = (
    "[OpenClaw heartbeat",
    "Read HEARTBEAT.md if it exists",
    "Pre-compaction memory flush",
    "Follow the heartbeat monitor",
)
"""How the turns start that OpenClaw runs by itself. What the agent says in one answers no request."""

ACKNOWLEDGEMENTS: dict[str, tuple[str, ...]] = {
    "openclaw": ("HEARTBEAT_OK", "NO_REPLY", "ANNOUNCE_SKIP", "REPLY_SKIP"),
    "hermes": ("[SILENT]",),
    "codex": ("<EXTERNAL SESSION IMPORTED>",),
}
"""Whole replies by which an agent tells its host that it has nothing to say."""
