"""Stand-ins that write invented history step by step, as each host does. Each adds INJECTED where its host would."""

import json
import uuid
from datetime import UTC, datetime
from urllib.parse import quote

import apsw
import zstandard

from tests.history.readers import transcripts
from tests.history.readers.transcripts import CWD, encode

INJECTED = "quokka"


class Host:
    """`tools` names the host's shell, its edit tool, that tool's path argument, and flex's tool."""

    has_results = has_thinking = True
    db = None

    def __init__(self, home, pause=lambda: None):
        self.home, self.file, self.pause = home, home / self.path, pause
        self.file.parent.mkdir(parents=True, exist_ok=True)
        self.session, self.clock, self.made = "s1", 1_772_000_000, 0
        self.open()

    def open(self):
        pass

    def close(self):
        pass

    def tick(self):
        self.clock += 2
        return self.clock

    def iso(self):
        return datetime.fromtimestamp(self.tick(), UTC).isoformat()

    def new_id(self):
        self.made += 1
        return str(uuid.uuid5(uuid.NAMESPACE_URL, f"{self.session}{self.made}"))

    def append(self, *records):
        with self.file.open("ab") as file:
            file.write(encode(records))
        self.pause()

    def turn(self, prompt, reply):
        self.prompt(prompt)
        self.reply(reply)

    def run(self, command, output, code=0):
        self.call(self.tools[0], {"command": command}, output, code=code)

    def edit(self, path, *, failed=False):
        self.call(self.tools[1], {self.tools[2]: path}, "no match" if failed else "edited", failed=failed)

    def recall(self, output):
        self.call(self.tools[3], {"query": "@orient"}, output)


class DatabaseHost(Host):
    """Keeps its connection open and never checkpoints, so that all its rows are only in the log."""

    def open(self):
        self.db = apsw.Connection(str(self.file))
        self.db.execute("PRAGMA journal_mode = wal; PRAGMA wal_autocheckpoint = 0; PRAGMA synchronous = off").fetchall()
        self.db.execute(self.schema)
        self.start("s1")

    def close(self):
        self.db.close()

    def put(self, table, **row):
        values = [json.dumps(value) if isinstance(value, dict | list) else value for value in row.values()]
        self.db.execute(f"REPLACE INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", values)
        self.pause()


class Replayed(Host):
    """A transcript from `transcripts`, appended as it grows."""

    def __init__(self, home, pause=lambda: None):
        self.transcript, self.saved = self.make(), 0
        self.path = self.transcript.path
        super().__init__(home, pause)

    def flush(self):
        for record in self.transcript.records[self.saved :]:
            self.append(record)
        self.saved = len(self.transcript.records)

    def turn(self, prompt, reply):
        self.transcript.turn(prompt, reply)
        self.flush()


class Claude(Replayed):
    host, make = "claude-code", transcripts.Claude

    def run(self, command, output, code=0):
        self.transcript.call("Bash", {"command": command})
        call = self.transcript.records[-1]["message"]["content"][0]["id"]
        result = {"type": "tool_result", "tool_use_id": call, "content": output, "is_error": bool(code)}
        self.transcript.user([result])
        self.flush()


class Codex(Replayed):
    host, make = "codex", transcripts.Codex

    def run(self, command, output, code=0):
        call = {"call_id": f"call_{self.new_id()}"}
        request = {"type": "function_call", "name": "exec_command", "arguments": json.dumps({"cmd": command})}
        answer = {"type": "function_call_output", "output": transcripts.exited(code, output)}
        for item in (request, answer):
            self.transcript.response(**item, **call)
        self.flush()


class Gemini(Host):
    host, path = "gemini", ".gemini/tmp/shop/chats/session-2026-03-01T09-00-s1.jsonl"
    tools = ("run_shell_command", "replace", "file_path", "mcp_flex_flex")

    def open(self):
        self.home.write(".gemini/tmp/shop/.project_root", CWD)
        self.append({"sessionId": self.session, "projectHash": "0" * 64, "kind": "main"})
        self.append({"$set": {"messages": [self.message("user", f"<session_context>\n{INJECTED}</session_context>")]}})

    def message(self, kind, content, **more):
        return {"id": self.new_id(), "timestamp": self.iso(), "type": kind, "content": content, **more}

    def prompt(self, text):
        context = f"\n<loaded_context>\n{INJECTED}\n</loaded_context>"
        hook = f"<hook_context>{INJECTED}</hook_context>"
        self.append(self.message("user", [{"text": context}, {"text": f"{hook}\n\n{text}"}, {"text": hook}]))

    def reply(self, text, thought=None):
        message = self.message("gemini", text, thoughts=[{"description": thought}] if thought else [])
        self.append(message, {"$set": {"lastUpdated": message["timestamp"]}})
        self.append(message | {"tokens": {"total": 9}})

    def call(self, name, arguments, output, code=None, failed=False):
        message, call = self.message("gemini", ""), {"id": "call_1", "name": name, "args": arguments}
        output += f"\nExit Code: {code}" * bool(code) + f"\n\n<hook_context>{INJECTED}</hook_context>"
        result = [{"functionResponse": {"id": "call_1", "response": {"error" if failed else "output": output}}}]
        self.append(message)
        self.append(message | {"toolCalls": [call | {"status": "scheduled"}]})
        self.append(message | {"toolCalls": [call | {"status": "error" if failed else "success", "result": result}]})
        self.append(self.message("user", result))


class Copilot(Host):
    host, path = "copilot", ".copilot/session-state/s1/events.jsonl"
    tools = ("bash", "edit", "path", "flex-flex")

    def open(self):
        self.event("session.start", context={"cwd": CWD, "branch": "main"})

    def event(self, kind, agent=None, **data):
        self.append({"type": kind, "data": data, "id": self.new_id(), "timestamp": self.iso(), "agentId": agent})

    def prompt(self, text):
        self.event("hook.end", output={"additionalContext": INJECTED})
        self.event("user.message", content=text, transformedContent=f"{text} {INJECTED}")
        self.event("user.message", content=INJECTED, source="skill-review")

    def reply(self, text, thought=None):
        self.event("assistant.message", content=text, reasoningText=thought)

    def call(self, name, arguments, output, code=None, failed=False):
        call = {"toolCallId": "call_1", "arguments": arguments}
        outcome = {"error": {"message": output}} if failed else {"result": {"content": output}}
        self.event("assistant.message", content="", toolRequests=[call | {"name": name}])
        self.event("tool.execution_start", **call, toolName=name)
        self.event("tool.execution_complete", **call, **outcome, success=not failed, shellExecution={"exitCode": code})


class Cursor(Host):
    host, path = "cursor", ".cursor/projects/home-dev-shop/agent-transcripts/s1/s1.jsonl"
    tools = ("Shell", "StrReplace", "path", "CallMcpTool")
    has_results = has_thinking = False

    def open(self):
        self.home.write(".cursor/projects/home-dev-shop/.workspace-trusted", json.dumps({"workspacePath": CWD}))

    def message(self, role, *content):
        self.append({"role": role, "message": {"content": content}})

    def prompt(self, text):
        self.made += 1
        context = f"<timestamp>Sunday, Mar 1, 2026, 1:{self.made:02} PM (UTC+2)</timestamp>\n<rules>{INJECTED}</rules>"
        self.message("user", {"type": "text", "text": f"{context}\n<user_query>\n{text}\n</user_query>"})

    def reply(self, text, thought=None):
        self.message("assistant", {"type": "text", "text": f"{text}\n\n[REDACTED]"})
        self.append({"type": "turn_ended", "status": "success"})

    def call(self, name, arguments, output, code=None, failed=False):
        call = {"type": "tool_use", "name": name, "input": arguments}
        self.message("assistant", {"type": "text", "text": "[REDACTED]"}, call)


class Goose(DatabaseHost):
    host, path = "goose", ".local/share/goose/sessions/sessions.db"
    tools = ("shell", "edit", "path", "flex__flex")
    cells = ("messages", "content_json")
    schema = """CREATE TABLE sessions (id TEXT PRIMARY KEY, name, session_type, working_dir, parent_session_id);
        CREATE TABLE messages (id INTEGER PRIMARY KEY AUTOINCREMENT, message_id, session_id TEXT, role, content_json,
            created_timestamp, metadata_json)"""

    def start(self, session, parent=None, title="CLI Session"):
        self.session, kind = session, "sub_agent" if parent else "user"
        self.put("sessions", id=session, name=title, session_type=kind, working_dir=CWD, parent_session_id=parent)

    def message(self, role, *content, visible=True):
        row = {"role": role, "content_json": list(content), "metadata_json": {"userVisible": visible}}
        self.put("messages", message_id="chatcmpl-7", session_id=self.session, created_timestamp=self.tick(), **row)

    def prompt(self, text):
        self.message("user", {"type": "text", "text": text})
        self.message("user", {"type": "text", "text": INJECTED}, visible=False)

    def reply(self, text, thought=None):
        tokens = [{"type": "thinking", "thinking": letter} for letter in thought or ""]
        self.message("assistant", *tokens, {"type": "text", "text": text})

    def call(self, name, arguments, output, code=None, failed=False):
        request = {"status": "success", "value": {"name": name, "arguments": arguments}}
        content = [{"type": "text", "text": output, "annotations": {"audience": [to]}} for to in ("assistant", "user")]
        value = {"content": content, "isError": failed, "structuredContent": {"exit_code": code}}
        self.message("assistant", {"type": "toolRequest", "id": "call_1", "toolCall": request})
        self.message("user", {"type": "toolResponse", "id": "call_1", "toolResult": {"value": value}})


class GooseFiles(Host):
    host, path, tools = "goose", ".local/share/goose/sessions/s1.jsonl", Goose.tools
    prompt, reply, call = Goose.prompt, Goose.reply, Goose.call

    def open(self):
        self.append({"working_dir": CWD, "description": ""})

    def message(self, role, *content, visible=True):
        about = {"id": "chatcmpl-7", "created": self.tick(), "metadata": {"userVisible": visible}}
        self.append({"role": role, "content": content, **about})


class Hermes(DatabaseHost):
    host, path = "hermes", ".hermes/state.db"
    tools = ("terminal", "patch", "path", "mcp__flex__flex")
    cells = ("messages", "tool_calls")
    schema = """CREATE TABLE sessions (id TEXT PRIMARY KEY, source, cwd, title, parent_session_id, started_at);
        CREATE TABLE messages (id INTEGER PRIMARY KEY AUTOINCREMENT, session_id TEXT, role, content, tool_call_id,
            tool_calls, tool_name, timestamp, reasoning, compacted DEFAULT 0, api_content)"""

    def start(self, session, parent=None, title=None):
        self.session, about = session, {"source": "subagent" if parent else "cli", "started_at": self.clock}
        self.put("sessions", id=session, cwd=None if parent else CWD, title=title, parent_session_id=parent, **about)

    def message(self, role, content, **more):
        self.put("messages", session_id=self.session, role=role, content=content, timestamp=self.tick(), **more)

    def prompt(self, text):
        self.message("user", f"[System note: {INJECTED}]\n\n{text}", api_content=f"{text} {INJECTED}")

    def reply(self, text, thought=None):
        self.message("assistant", text, reasoning=thought)

    def call(self, name, arguments, output, code=None, failed=False):
        result = json.dumps({"error": output} if failed else {"output": output, "exit_code": code})
        call = {"id": "call_1", "function": {"name": name, "arguments": json.dumps(arguments)}}
        self.message("assistant", "", tool_calls=[call])
        hints = f"\n\n[Subdirectory context discovered: AGENTS.md]\n{INJECTED}"
        self.message("tool", result + hints, tool_call_id="call_1", tool_name=name)


class OpenClaw(DatabaseHost):
    host, path = "openclaw", ".openclaw/agents/main/agent/openclaw-agent.sqlite"
    tools = ("exec", "edit", "path", "flex__flex")
    cells = ("transcript_events", "event_json")
    schema = """CREATE TABLE session_windows (session_id TEXT PRIMARY KEY, session_key, created_at, spawned_by,
            display_name);
        CREATE TABLE transcript_events (session_id TEXT, seq, event_json, event_zstd, PRIMARY KEY (session_id, seq))"""

    def start(self, session, parent=None, title=None):
        self.session, about = session, {"spawned_by": parent and f"agent:{parent}", "display_name": title}
        self.put("session_windows", session_id=session, session_key=f"agent:{session}", created_at=self.clock, **about)
        self.event("session", id=session, cwd=CWD)

    def event(self, kind, **fields):
        event = {"type": kind, "id": self.new_id()[:8], "timestamp": self.iso(), **fields}
        packed = {"event_zstd": zstandard.compress(json.dumps(event).encode())}
        stored = packed if self.made % 3 == 1 else {"event_json": event}
        self.put("transcript_events", session_id=self.session, seq=self.made, **stored)

    def prompt(self, text):
        about = f'Sender: ⟦openclaw:ctx⟧\n```json\n{{"name": "{INJECTED}"}}\n```\n\n[Sun 2026-03-01 09:00 UTC] '
        self.event("message", message={"role": "user", "content": about + text})
        self.event("message", message={"role": "user", "content": INJECTED, "provenance": {"kind": "internal_system"}})

    def reply(self, text, thought=None):
        content = [{"type": "thinking", "thinking": thought}, {"type": "text", "text": text}]
        self.event("message", message={"role": "assistant", "content": content})
        self.event("message", message={"role": "assistant", "content": text, "provider": "openclaw"})

    def call(self, name, arguments, output, code=None, failed=False):
        if "__" in name:
            name, arguments = "tool_call", {"id": name, "args": arguments}
        call = {"type": "toolCall", "id": "call_1", "name": name, "arguments": arguments}
        result = {"content": [{"type": "text", "text": output}], "isError": failed, "details": {"exitCode": code}}
        self.event("message", message={"role": "assistant", "content": [call]})
        self.event("message", message={"role": "toolResult", "toolCallId": "call_1", **result})


class OpenClawFiles(Host):
    host, path, tools = "openclaw", ".openclaw/agents/main/sessions/s1.jsonl", OpenClaw.tools
    prompt, reply, call = OpenClaw.prompt, OpenClaw.reply, OpenClaw.call

    def open(self):
        self.event("session", id=self.session, cwd=CWD)

    def event(self, kind, **fields):
        self.append({"type": kind, "id": self.new_id()[:8], "timestamp": self.iso(), **fields})


class OpenCode1(DatabaseHost):
    host, path = "opencode", ".local/share/opencode/opencode.db"
    tools = ("bash", "edit", "filePath", "flex_flex")
    sessions, cells = "session", ("part", "data")
    schema = """CREATE TABLE session (id TEXT PRIMARY KEY, parent_id, directory, title, time_created);
        CREATE TABLE message (id TEXT PRIMARY KEY, session_id TEXT, time_created, data);
        CREATE TABLE part (id TEXT PRIMARY KEY, message_id TEXT, data)"""

    def start(self, session, parent=None, title="New session - 2026-03-01T09:00:00.000Z"):
        self.session = session
        self.put(
            self.sessions, id=session, parent_id=parent, directory=CWD, title=title, time_created=self.clock * 1000
        )

    def message(self, role, *parts):
        """Each part is the list of states that it goes through."""
        created = self.tick() * 1000
        row = {"id": f"msg_{self.session}{created}", "session_id": self.session, "time_created": created}
        self.put("message", **row, data={"role": role, "time": {"created": created}})
        for number, states in enumerate(parts):
            for state in states:
                self.put("part", id=f"{row['id']}_{number}", message_id=row["id"], data=state)
        if role == "assistant":
            self.put("message", **row, data={"role": role, "time": {"created": created, "completed": created + 1}})

    def prompt(self, text):
        self.message("user", [{"type": "text", "text": INJECTED, "synthetic": True}], [{"type": "text", "text": text}])

    def streamed(self, kind, text):
        return [
            {"type": kind, "text": text[:3], "time": {"start": 1}},
            {"type": kind, "text": text, "time": {"end": 2}},
        ]

    def reply(self, text, thought=None):
        self.message("assistant", self.streamed("reasoning", thought or ""), self.streamed("text", text))

    def call(self, name, arguments, output, code=None, failed=False):
        ended = {"status": "error", "error": output} if failed else {"status": "completed", "output": output}
        states = [
            {"status": "pending", "input": {}},
            {"status": "running", "input": arguments, "metadata": {"output": "so far"}},
            {**ended, "input": arguments, "metadata": {} if code is None else {"exit": code}},
        ]
        self.message("assistant", [{"type": "tool", "tool": name, "callID": "call_1", "state": one} for one in states])


class OpenCode2(OpenCode1):
    tools = ("shell", "edit", "path", "execute")
    sessions, cells = "session_v2", ("session_message", "data")
    schema = """CREATE TABLE session_v2 (id TEXT PRIMARY KEY, parent_id, directory, title, time_created);
        CREATE TABLE session_message (id TEXT PRIMARY KEY, session_id TEXT, type, seq, time_created, data)"""

    def row(self, kind, *states):
        created = self.tick() * 1000
        for data in states:
            about = {"id": f"msg_{self.session}{created}", "session_id": self.session, "time_created": created}
            self.put("session_message", **about, type=kind, seq=self.clock, data=data)

    def message(self, role, *parts):
        done = [states[-1] for states in parts]
        drafts = [{"content": [*done[:at], state]} for at, states in enumerate(parts) for state in states]
        self.row(role, *drafts, {"content": done, "time": {"completed": 1}})

    def prompt(self, text):
        self.row("user", {"text": text})
        self.row("synthetic", {"text": INJECTED})

    def streamed(self, kind, text):
        return [{"type": kind, "text": text[:3]}, {"type": kind, "text": text}]

    def recall(self, output):
        self.call("execute", {"code": "return await tools.flex.flex({query: '@orient'})"}, output)


class Kilo(OpenCode1):
    host, path = "kilo", ".local/share/kilo/kilo.db"


class Grok(Host):
    host = "grok"
    tools = ("run_terminal_command", "search_replace", "file_path", "use_tool")

    @property
    def path(self):
        return f".grok/sessions/{quote(CWD, safe='')}/s1/updates.jsonl"

    def update(self, kind, method="session/update", **more):
        meta = {"eventId": f"{self.session}-{self.tick()}", "agentTimestampMs": self.clock * 1000}
        self.append({"method": method, "params": {"update": {"sessionUpdate": kind, **more}, "_meta": meta}})

    def prompt(self, text):
        self.update("user_message_chunk", content={"type": "text", "text": text})
        self.update("hook_annotation", "_x.ai/session/update", message=INJECTED)

    def reply(self, text, thought=None):
        self.update("agent_thought_chunk", content={"type": "text", "text": thought})
        self.update("agent_message_chunk", content={"type": "text", "text": text})

    def call(self, name, arguments, output, code=None, failed=False):
        ended = {"content": [{"content": {"text": output}}], "rawOutput": {"type": "Bash", "exit_code": code}}
        self.update("tool_call", toolCallId="call_1", title=name, rawInput=arguments)
        self.update("tool_call_update", toolCallId="call_1", rawInput=arguments | {"variant": name})
        self.update("tool_call_update", toolCallId="call_1", status="failed" if failed else "completed", **ended)

    def recall(self, output):
        self.call("use_tool", {"tool_name": "flex__flex", "tool_input": {"query": "@orient"}}, output)


class Droid(Host):
    host, path = "droid", ".factory/sessions/-home-dev-shop/s1.jsonl"
    tools = ("Execute", "Edit", "file_path", "flex___flex")

    def open(self):
        self.append({"type": "session_start", "id": self.session, "title": "New Session", "cwd": CWD})

    def message(self, role, *content, **more):
        message = {"role": role, "content": content, **more}
        self.append({"type": "message", "id": self.new_id(), "timestamp": self.iso(), "message": message})

    def prompt(self, text):
        self.message("user", {"type": "text", "text": INJECTED}, visibility="llm_only")
        reminder = {"type": "text", "text": f"<system-reminder>{INJECTED}</system-reminder>"}
        self.message("user", reminder, {"type": "text", "text": text})

    def reply(self, text, thought=None):
        self.message("assistant", {"type": "thinking", "thinking": thought}, {"type": "text", "text": text})

    def call(self, name, arguments, output, code=None, failed=False):
        output += f"\n\n[Process exited with code {code}]" * (code is not None)
        self.message("assistant", {"type": "tool_use", "id": "call_1", "name": name, "input": arguments})
        self.message("user", {"type": "tool_result", "tool_use_id": "call_1", "content": output, "is_error": failed})


class Pi(Host):
    host, path = "pi", ".pi/agent/sessions/--shop--/2026-03-01T09-00-00-000Z_s1.jsonl"
    tools = ("bash", "edit", "path", "mcp__flex__flex")

    def open(self):
        self.entry("session", id=self.session, cwd=CWD)

    def entry(self, kind, **more):
        self.append({"type": kind, "id": self.new_id()[:8], "timestamp": self.iso(), **more})

    def message(self, role, content, **more):
        self.entry("message", message={"role": role, "content": content, **more})

    def prompt(self, text):
        self.message("user", f'<file name="{CWD}/notes.md">\n{INJECTED}\n</file>\n{text}')
        self.entry("custom_message", customType="flex", content=INJECTED)

    def reply(self, text, thought=None):
        self.message("assistant", [{"type": "thinking", "thinking": thought}, {"type": "text", "text": text}])

    def call(self, name, arguments, output, code=None, failed=False):
        self.message("assistant", [{"type": "toolCall", "id": "call_1", "name": name, "arguments": arguments}])
        output += f"\n\nCommand exited with code {code}" * bool(code)
        self.message("toolResult", output, toolCallId="call_1", toolName=name, isError=bool(failed or code))


class Qwen(Host):
    host, path = "qwen", ".qwen/projects/-shop/chats/s1.jsonl"
    tools = ("run_shell_command", "edit", "file_path", "mcp__flex__flex")

    def record(self, kind, *parts, **more):
        about = {"uuid": self.new_id(), "sessionId": self.session, "timestamp": self.iso(), "cwd": CWD}
        self.append({**about, "type": kind, "message": {"parts": list(parts)}, **more})

    def prompt(self, text, **more):
        around = [f"<{tag}>\n{INJECTED}\n</{tag}>" for tag in ("system-reminder", "qwen:user-prompt-submit-context")]
        self.record("user", {"text": around[0]}, {"text": text}, {"text": around[1]}, **more)

    def reply(self, text, thought=None):
        self.record("assistant", {"text": thought, "thought": True}, {"text": text})

    def call(self, name, arguments, output, code=None, failed=False, **more):
        call = {"id": "call_1", "name": name}
        self.record("assistant", {"functionCall": call | {"args": arguments}})
        if code is not None:
            ending = f"Error: (none)\nExit Code: {code}\nSignal: (none)\nProcess Group PGID: 7\n\n{INJECTED}"
            output = f"Command: {arguments['command']}\nDirectory: (root)\nOutput: {output}\n{ending}"
        response = {"error" if failed or code else "output": output}
        self.record("tool_result", {"functionResponse": call | {"response": response}}, **more)


class Kimi(Host):
    host, path = "kimi", ".kimi-code/sessions/wd_shop/s1/agents/main/wire.jsonl"
    tools = ("Bash", "Edit", "path", "mcp__flex__flex")

    def open(self):
        self.record("metadata")
        self.record("profile.bind", systemPrompt=INJECTED, environmentDisclosure={"cwd": CWD})

    def record(self, kind, **more):
        self.append({"type": kind, "time": self.tick() * 1000, **more})

    def message(self, text, **origin):
        content = [{"type": "text", "text": text}]
        self.record("context.append_message", message={"role": "user", "content": content, "origin": origin})

    def event(self, kind, **more):
        self.record("context.append_loop_event", event={"type": kind, **more})

    def prompt(self, text):
        self.record("turn.prompt", input=[{"type": "text", "text": text}])
        self.message(INJECTED, kind="hook_result")
        self.message(text, kind="user")
        self.message(INJECTED, kind="injection")

    def reply(self, text, thought=None):
        self.event("content.part", part={"type": "think", "think": thought})
        self.event("content.part", part={"type": "text", "text": text})

    def call(self, name, arguments, output, code=None, failed=False):
        self.event("tool.call", toolCallId="call_1", name=name, args=arguments)
        output += f"\nCommand failed with exit code: {code}." * bool(code)
        self.event("tool.result", toolCallId="call_1", result={"output": output, "isError": bool(failed or code)})


DATABASES = [Goose, Hermes, OpenClaw, OpenCode1, OpenCode2, Kilo]
FILES = [Gemini, Copilot, Cursor, GooseFiles, OpenClawFiles, Grok, Droid, Pi, Qwen, Kimi]
EVERY = [Claude, Codex, *FILES, *DATABASES]
