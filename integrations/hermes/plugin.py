"""Written by `flex install`. It hands Hermes's events to `flex hook run`, and holds no logic of its own.

Hermes loads this as a plugin, and a second time as a MemoryProvider if `memory.provider` names it. The provider then
takes over prompts and finished turns, so that nothing happens twice.
"""

import json
import os
import shutil
import subprocess
from pathlib import Path

from agent.memory_provider import MemoryProvider

HERE = Path(__file__).parent
SETTINGS = json.loads((HERE / "settings.json").read_text(encoding="utf-8"))
LIMIT_SECONDS = 14

# Compiled files would keep this folder from going with the uninstall.
shutil.rmtree(HERE / "__pycache__", ignore_errors=True)


def fire(event, session, **fields):
    """flex's reply. Without flex, Hermes must go on as if there were no plugin."""
    if event not in SETTINGS["events"]:
        return {}
    try:
        payload = {"session_id": session, "cwd": os.environ.get("TERMINAL_CWD") or os.getcwd(), **fields}
        done = subprocess.run(
            [os.path.expanduser(SETTINGS["command"][0]), *SETTINGS["command"][1:], event, *SETTINGS["options"]],
            input=json.dumps(payload, default=str).encode(),
            capture_output=True,
            env=os.environ | SETTINGS["env"],
            timeout=LIMIT_SECONDS,
        )
        return json.loads(done.stdout or "{}")
    except (OSError, ValueError, TypeError, subprocess.SubprocessError):
        return {}


def context_for(session, prompt, source):
    """Hermes takes context only with a prompt, so a session that has a `source` starts here."""
    start = fire("session_start", session, source=source) if source else {}
    recalled = fire("prompt", session, prompt=text_of(prompt))
    return "\n\n".join(filter(None, (start.get("context"), recalled.get("context"))))


def text_of(content):
    if isinstance(content, list):
        return "\n".join(part["text"] for part in content if isinstance(part, dict) and "text" in part)
    return content or ""


class Provider(MemoryProvider):
    _session = _source = ""

    @property
    def name(self):
        return SETTINGS["id"]

    def is_available(self):
        return shutil.which(SETTINGS["command"][0]) is not None

    def initialize(self, session_id, agent_context="primary", **_):
        self._session, self._source, self._is_primary = session_id, "startup", agent_context == "primary"

    def get_tool_schemas(self):
        return []

    def prefetch(self, query, *, session_id=""):
        source, self._source = self._source, ""
        return context_for(session_id or self._session, query, source)

    def sync_turn(self, user_content, assistant_content, *, session_id="", **_):
        if self._is_primary:
            fire("stop", session_id or self._session, prompt=text_of(user_content), reply=text_of(assistant_content))

    def on_pre_compress(self, messages):
        fire("pre_compact", self._session)
        self._source = "compact"
        return ""

    def on_session_switch(self, new_session_id, *, reset=False, **_):
        self._session, self._source = new_session_id, "clear" if reset else self._source or "resume"


def is_provider():
    from hermes_cli.config import load_config

    return (load_config().get("memory") or {}).get("provider") == SETTINGS["id"]


def register(ctx):
    if hasattr(ctx, "register_memory_provider"):
        ctx.register_memory_provider(Provider())
        return
    started = set()

    def on_prompt(session_id="", user_message="", is_first_turn=True, **_):
        source = "" if session_id in started else "startup" if is_first_turn else "resume"
        started.add(session_id)
        context = context_for(session_id, user_message, source)
        return {"context": context} if context else None

    def on_stop(session_id="", user_message="", assistant_response="", **_):
        fire("stop", session_id, prompt=text_of(user_message), reply=text_of(assistant_response))

    def before_tool(session_id="", tool_name="", args=None, **_):
        deny = fire("pre_tool", session_id, tool_name=tool_name, tool_input=args).get("deny")
        return {"action": "block", "message": deny} if deny else None

    def after_tool(session_id="", tool_name="", args=None, result=None, **_):
        fire("post_tool", session_id, tool_name=tool_name, tool_input=args, tool_output=result)

    def on_end(session_id="", **_):
        fire("session_end", session_id)

    if not is_provider():
        ctx.register_hook("pre_llm_call", on_prompt)
        ctx.register_hook("post_llm_call", on_stop)
    ctx.register_hook("pre_tool_call", before_tool)
    ctx.register_hook("post_tool_call", after_tool)
    ctx.register_hook("on_session_finalize", on_end)
