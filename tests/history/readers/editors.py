"""Stand-ins, like those in `hosts`, for Cline, VS Code, Cursor's editor and Claude Desktop."""

import json

from tests.history.readers import transcripts
from tests.history.readers.hosts import INJECTED, Claude, DatabaseHost, Host
from tests.history.readers.transcripts import CWD


class Cline(Host):
    host, path = "cline", ".cline/data/sessions/s1/s1.messages.json"
    tools = ("run_commands", "editor", "path", "flex__flex")

    def open(self):
        self.messages, self.header = [], {"version": 1, "sessionId": self.session}
        self.describe()

    def describe(self, **more):
        manifest = {"source": "cli", "interactive": True, "cwd": CWD} | more
        self.file.with_name(f"{self.session}.json").write_text(json.dumps(manifest))

    def save(self):
        self.file.write_text(json.dumps(self.header | {"messages": self.messages}, indent=2))
        self.pause()

    def message(self, role, *content, **more):
        blocks = [{"type": "text", "text": each} if isinstance(each, str) else each for each in content]
        self.messages.append({"id": self.new_id(), "role": role, "content": blocks, "ts": self.tick() * 1000, **more})
        self.save()

    def prompt(self, text):
        attached = {"type": "file", "path": "a.py", "content": INJECTED}
        self.message(
            "user", f'<user_input mode="act"><mode_notice>{INJECTED}</mode_notice>\n{text}</user_input>', attached
        )
        self.message("user", f"[SYSTEM] {INJECTED}", metadata={"userRunSpan": 0})

    def reply(self, text, thought=None):
        metrics = {"inputTokens": 100, "outputTokens": 7, "cacheReadTokens": 60, "cacheWriteTokens": 10}
        thinking = [{"type": "thinking", "thinking": thought}] if thought else []
        self.message("assistant", *thinking, text, metrics=metrics, modelInfo={"id": "m1"})

    def call(self, name, arguments, output, code=None, failed=False):
        report = {"query": "", "result": output, "success": not (failed or code)}
        if code:
            report["error"] = f"Command exited with code {code}"
        if name == "run_commands":
            self.use(name, {"commands": [arguments["command"]]}, [report])
        else:
            self.use(name, arguments, json.dumps(report))

    def edit(self, path, *, failed=False):
        self.call("editor", {"path": path, "old_text": "a"}, "no match" if failed else "edited", failed=failed)

    def use(self, name, arguments, content):
        self.message("assistant", {"type": "tool_use", "id": "call_1", "name": name, "input": arguments})
        self.message("user", {"type": "tool_result", "tool_use_id": "call_1", "content": content})
        self.message("user", INJECTED, metadata={"userRunSpan": 0, "displayRole": "system"})


class ClineTasks(Host):
    host = "cline"
    path = ".config/Code/User/globalStorage/saoudrizwan.claude-dev/tasks/s1/api_conversation_history.json"
    tools = ("execute_command", "replace_in_file", "path", "use_mcp_tool")

    def open(self):
        self.messages, self.shown = [], []

    def save(self):
        self.file.with_name("ui_messages.json").write_text(json.dumps(self.shown))
        self.file.write_text(json.dumps(self.messages))
        self.pause()

    def send(self, *texts):
        tokens = json.dumps({"tokensIn": 30, "tokensOut": 7, "cacheReads": 60, "cacheWrites": 10})
        request = {"ts": self.tick() * 1000, "say": "api_req_started", "text": tokens, "modelInfo": {"modelId": "m1"}}
        self.shown.append(request | {"conversationHistoryIndex": len(self.messages) - 1})
        details = (
            f"<environment_details>\n# Current Working Directory ({CWD}) Files\n{INJECTED}\n</environment_details>"
        )
        blocks = (*texts, f'<hook_context source="TaskStart">\n{INJECTED}\n</hook_context>', details)
        self.messages.append({"role": "user", "content": [{"type": "text", "text": each} for each in blocks]})
        self.save()

    def answer(self, text):
        self.messages.append({"role": "assistant", "content": [{"type": "text", "text": text}]})
        self.save()

    def prompt(self, text):
        if self.messages:
            feedback = f"The user has provided feedback on the results.\n<feedback>\n{text}\n</feedback>"
            self.send("[attempt_completion] Result:", feedback)
        else:
            self.send(f'<task>\n{text}\n</task>\n\n<file_content path="a.py">\n{INJECTED}\n</file_content>')

    def reply(self, text, thought=None):
        thinking = f"<thinking>\n{thought}\n</thinking>\n" if thought else ""
        self.answer(f"{thinking}<attempt_completion>\n<result>\n{text}\n</result>\n</attempt_completion>")

    def call(self, name, arguments, output, code=None, failed=False):
        self.answer(f"<{name}>" + "".join(f"\n<{k}>{v}</{k}>" for k, v in arguments.items()) + f"\n</{name}>")
        if code is not None:
            ending = f"failed with exit code {code}." if code else "executed successfully (exit code 0)."
            output = f"Command {ending}\nOutput:\n{output}"
        if failed:
            output = f"The tool execution failed with the following error:\n<error>\n{output}\n</error>"
        self.send(f"[{name} for 'it'] Result:\n{output}")

    def recall(self, output):
        self.call("use_mcp_tool", {"server_name": "flex", "tool_name": "flex", "arguments": '{"query": "x"}'}, output)


class VSCode(Host):
    """Streams each response, as the editor does, and says what its calls were once the turn has ended."""

    host, path = "vscode", ".config/Code/User/workspaceStorage/w1/chatSessions/s1.jsonl"
    tools = ("run_in_terminal", "replace_string_in_file", "filePath", "mcp_flex_flex")

    def open(self):
        self.file.parent.with_name("workspace.json").write_text(json.dumps({"folder": f"file://{CWD}"}))
        self.requests, self.rounds, self.results = [], [], {}
        self.change(0, None, {"version": 3, "sessionId": self.session, "requests": []})

    def change(self, kind, place, value, **more):
        self.append({"kind": kind, "k": place, "v": value, **more})

    def set(self, **fields):
        self.requests[-1].update(fields)
        for name, value in fields.items():
            self.change(1, ["requests", len(self.requests) - 1, name], value)

    def prompt(self, text, **more):
        request = {"requestId": self.new_id(), "timestamp": self.tick() * 1000, "message": {"text": text}}
        request |= {"modelState": {"value": 0}, "variableData": {"variables": [{"value": INJECTED}]}, **more}
        self.requests.append(request)
        self.rounds, self.results = [], {}
        self.change(2, ["requests"], [request])

    def show(self, *parts):
        self.requests[-1]["response"] = list(parts)
        self.change(2, ["requests", len(self.requests) - 1, "response"], parts, i=0)

    def reply(self, text, thought=None):
        self.show({"value": text[:3]})
        self.show({"kind": "thinking", "value": thought or ""}, {"value": text})
        self.rounds.append({"response": text, "thinking": {"text": thought}, "timestamp": self.tick() * 1000})
        self.end()

    def end(self):
        metadata = {"toolCallRounds": self.rounds, "toolCallResults": self.results, "resolvedModel": "m1"}
        metadata |= {"promptTokens": 100, "renderedUserMessage": [{"text": INJECTED}]}
        self.set(result={"metadata": metadata}, completionTokens=7, modelState={"value": 1})

    def call(self, name, arguments, output, code=None, failed=False):
        call_id = f"call_1__vscode-{self.tick()}"
        self.rounds.append({"toolCalls": [{"id": call_id, "name": name, "arguments": json.dumps(arguments)}]})
        if code is not None:
            output += f"\n\nCommand exited with code {code}"
        node = {"children": [{"children": [{"text": "String replacement failed: " * failed}]}, {"text": output}]}
        self.results[call_id] = {"content": [{"value": {"node": node}}]}


class VSCodeDocument(VSCode):
    path = ".config/Code - Insiders/User/workspaceStorage/w1/chatSessions/s1.json"

    def change(self, *_, **__):
        self.file.write_text(json.dumps({"version": 3, "sessionId": self.session, "requests": self.requests}, indent=2))
        self.pause()


class CursorEditor(DatabaseHost):
    host, path = "cursor", ".config/Cursor/User/globalStorage/state.vscdb"
    tools = ("run_terminal_command_v2", "edit_file_v2", "relativeWorkspacePath", "mcp-flex-user-flex-flex")
    cells = ("cursorDiskKV", "value")
    schema = f"""CREATE TABLE ItemTable (key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB);
        CREATE TABLE cursorDiskKV (key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB);
        INSERT INTO ItemTable VALUES ('cursorAuth/accessToken', '{INJECTED}')"""

    def start(self, session, parent=None):
        self.session, self.headers = session, []
        self.about = {"workspaceIdentifier": {"uri": {"scheme": "file", "path": CWD}}, "createdAt": self.tick() * 1000}
        self.about["subagentInfo"] = {"parentComposerId": parent}

    def store(self, key, value):
        """Newer versions change a row in place, so that it keeps its rowid."""
        upsert = "INSERT INTO cursorDiskKV VALUES (?1, ?2) ON CONFLICT (key) DO UPDATE SET value = ?2"
        self.db.execute(upsert, (key, value if isinstance(value, str) else json.dumps(value)))
        self.pause()

    def save(self, status="completed"):
        self.store(
            f"composerData:{self.session}", self.about | {"fullConversationHeadersOnly": self.headers, "status": status}
        )

    def bubble(self, kind, *states):
        header = {"bubbleId": self.new_id(), "type": kind}
        created = {"createdAt": self.iso(), "attachedCodeChunks": [INJECTED]}
        self.headers.append(header)
        self.save("generating")
        for state in states:
            self.store(f"bubbleId:{self.session}:{header['bubbleId']}", header | created | state)
        self.save()

    def prompt(self, text):
        self.bubble(1, {"text": text, "modelInfo": {"modelName": "m1"}})

    def reply(self, text, thought=None):
        if thought:
            self.bubble(2, {"thinking": {"text": thought}})
        self.bubble(2, {"text": text[:3]}, {"text": text, "tokenCount": {"inputTokens": 100, "outputTokens": 7}})

    def call(self, name, arguments, output, code=None, failed=False):
        call = {"toolCallId": "call_1", "name": name, "params": json.dumps(arguments)}
        ended = {
            "status": "error" if failed else "completed",
            "result": json.dumps({"output": output, "exitCode": code}),
        }
        self.bubble(
            2, {"toolFormerData": call | {"status": "loading", "params": "{}"}}, {"toolFormerData": call | ended}
        )


class Cowork(Claude):
    host = "claude-desktop"
    task = ".config/Claude/local-agent-mode-sessions/account/organisation/local_1"

    def __init__(self, home, pause=lambda: None):
        home.write(f"{self.task}.json", json.dumps({"userSelectedFolders": [CWD, "/home/dev/tax"]}))
        self.transcript, self.saved = transcripts.Claude(), 0
        self.path = f"{self.task}/{self.transcript.path}"
        Host.__init__(self, home, pause)


EDITORS = [Cline, ClineTasks, VSCode, VSCodeDocument, CursorEditor]
