"""Invented transcripts in the hosts' formats."""

import json
import uuid
from datetime import UTC, datetime, timedelta

CWD = "/home/dev/shop"


def encode(records):
    return b"".join(json.dumps(record, ensure_ascii=False).encode() + b"\n" for record in records)


class Transcript:
    def __init__(self, name, day):
        self.id = str(uuid.uuid5(uuid.NAMESPACE_URL, name))
        self.records = []
        self.clock = datetime(2026, 3, day, 9, tzinfo=UTC)
        self.made = 0

    def tick(self):
        self.clock += timedelta(seconds=2)
        return self.clock.isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def new_id(self):
        self.made += 1
        return str(uuid.uuid5(uuid.UUID(self.id), str(self.made)))

    def save(self, home):
        return home.write(self.path, encode(self.records))


class Claude(Transcript):
    host = "claude-code"

    def __init__(self, name="claude", day=1, cwd=CWD, parent=None):
        super().__init__(name, day)
        self.session = parent.id if parent else self.id
        self.folder = f".claude/projects/-home-dev-shop/{self.session}"
        self.path = f"{self.folder}/subagents/agent-{name}.jsonl" if parent else f"{self.folder}.jsonl"
        self.common = {"sessionId": self.session, "cwd": cwd, "gitBranch": "main", "isSidechain": bool(parent)}
        self.common |= {"agentId": name} if parent else {}
        self.last = None

    def add(self, type, **fields):
        record = {"parentUuid": self.last, **self.common, "type": type, "uuid": self.new_id(), "timestamp": self.tick()}
        self.last = record["uuid"]
        self.records.append(record | fields)
        return self

    def user(self, content, **fields):
        return self.add("user", message={"role": "user", "content": content}, **fields)

    def assistant(self, *blocks, model="claude", **fields):
        content = [{"type": "text", "text": block} if isinstance(block, str) else block for block in blocks]
        return self.add("assistant", message={"role": "assistant", "model": model, "content": content}, **fields)

    def call(self, name, arguments, id=None):
        id = id or f"toolu_{self.new_id()}"
        self.assistant({"type": "tool_use", "id": id, "name": name, "input": arguments})
        return id

    def result(self, id, content, error=False, **mirror):
        block = {"type": "tool_result", "tool_use_id": id, "content": content, "is_error": error}
        return self.user([block], toolUseResult=mirror)

    def tool(self, name, arguments, content, id=None, **outcome):
        return self.result(self.call(name, arguments, id), content, **outcome)

    def turn(self, prompt, reply):
        return self.user(prompt).assistant(reply)

    def fork(self, name, day, start=0):
        fork = Claude(name, day)
        fork.records = [record | {"sessionId": fork.id} for record in self.records[start:]]
        fork.last = self.last
        return fork


class Codex(Transcript):
    """`style` is paginated, legacy, or early: legacy from before turns had ids."""

    host = "codex"

    def __init__(self, name="codex", day=1, style="paginated", cwd=CWD, **meta):
        super().__init__(name, day)
        self.id = self.timed_id()
        self.style = style
        self.path = f".codex/sessions/2026/03/{day:02}/rollout-2026-03-{day:02}T09-00-00-{self.id}.jsonl"
        git = {"branch": "main", "repository_url": "https://example.com/shop.git"}
        self.add("session_meta", id=self.id, cwd=cwd, git=git, **meta)

    def timed_id(self):
        return str(uuid.UUID(f"{int(self.clock.timestamp() * 1000):012x}{self.new_id().replace('-', '')[12:]}"))

    def add(self, kind, **payload):
        ordinal = {"ordinal": len(self.records)} if self.style == "paginated" else {}
        self.records.append({"timestamp": self.tick(), **ordinal, "type": kind, "payload": payload})
        return self

    def event(self, type, **fields):
        return self.add("event_msg", type=type, **fields)

    def response(self, type, **fields):
        return self.add("response_item", type=type, **fields)

    def item(self, type, id=None, **fields):
        return self.event("item_completed", item={"type": type, "id": id or f"exec-{self.new_id()}", **fields})

    def message(self, role, text, **fields):
        return self.response("message", role=role, content=[{"type": "input_text", "text": text}], **fields)

    def user(self, text, cwd=None):
        self.current = turn = {} if self.style == "early" else {"turn_id": self.timed_id()}
        if turn:
            self.event("task_started", **turn)
        self.add("turn_context", cwd=cwd or self.records[0]["payload"]["cwd"], **turn).message("user", text)
        if self.style == "paginated":
            return self.item("UserMessage", content=[{"type": "text", "text": text}])
        return self.event("user_message", message=text)

    def assistant(self, text):
        if self.style == "paginated":
            self.item("AgentMessage", content=[{"type": "Text", "text": text}])
        else:
            self.event("agent_message", message=text)
        return self.message("assistant", text)

    def turn(self, prompt, reply):
        return self.user(prompt).assistant(reply).event("task_complete", last_agent_message=reply, **self.current)

    def call(self, name, arguments, id=None, **fields):
        id = id or f"call_{self.new_id()}"
        if isinstance(arguments, str):
            self.response("custom_tool_call", name=name, input=arguments, call_id=id)
        else:
            self.response("function_call", name=name, arguments=json.dumps(arguments), call_id=id, **fields)
        return id

    def result(self, id, output):
        return self.response("function_call_output", call_id=id, output=output)

    def tool(self, name, arguments, output, **fields):
        return self.result(self.call(name, arguments, **fields), output)

    def script(self, source, *items, printed="", status="completed"):
        id = self.call("exec", source)
        for item in items:
            self.item(**item)
        texts = (f"Script {status}\nWall time 0.1 seconds\nOutput:\n", printed)
        return self.result(id, [{"type": "input_text", "text": text} for text in texts])

    def fork(self, name, day, **meta):
        """The older kind, which writes its parent's records again in one burst."""
        fork = Codex(name, day, self.style, forked_from_id=self.id, **meta)
        fork.records += [record | {"timestamp": fork.records[0]["timestamp"]} for record in self.records]
        return fork

    def migrated(self):
        """The records as `codex migrate-rollouts` rewrites them."""
        new = Codex(style="paginated")
        new.records = []
        for record in self.records:
            payload = record["payload"]
            new.tick = lambda record=record: record["timestamp"]
            if payload.get("type") == "user_message":
                if self.style == "early":
                    new.event("task_started", turn_id=f"rollout-{len(new.records)}")
                new.item("UserMessage", "item-1", content=[{"type": "text", "text": payload["message"]}])
            elif payload.get("type") == "agent_message":
                new.item("AgentMessage", "item-2", content=[{"type": "Text", "text": payload["message"]}])
            else:
                new.add(record["type"], **payload)
        if "subagent" in self.records[0]["payload"].get("source", ""):
            new.records[0]["payload"]["subagent_history_start_ordinal"] = len(new.records)
        return new.records


def ran(command, output="", code=0, reads=()):
    return {
        "type": "CommandExecution",
        "command": ["/bin/bash", "-lc", command],
        "cwd": f"file://{CWD}",
        "parsed_cmd": [{"type": "read", "path": path} for path in reads],
        "status": "failed" if code else "completed",
        "aggregated_output": output,
        "exit_code": code,
    }


def added(path):
    return {"type": "FileChange", "status": "completed", "changes": {f"{CWD}/{path}": {"type": "add", "content": "x"}}}


def patch(*headers):
    return "".join(["*** Begin Patch\n", *(f"*** {header}\n+x\n" for header in headers), "*** End Patch"])


def exited(code, output=""):
    return f"Chunk ID: 1f\nWall time: 0.1 seconds\nProcess exited with code {code}\nOutput:\n{output}"


def running(session, output=""):
    return f"Chunk ID: 1f\nWall time: 1.0 seconds\nProcess running with session ID {session}\nOutput:\n{output}"


def busy_claude():
    """A bit of everything that makes the parser remember something."""
    session = (
        Claude().user("Fix the café total 🙂").assistant({"type": "thinking", "thinking": "Rounding?"}, "Looking.")
    )
    first, second = session.call("Bash", {"command": "make"}), session.call("Read", {"file_path": "a.py"}, "call_0")
    session.result(second, "x = 1").result(first, "Exit code 2\nboom", error=True)
    session.tool("Read", {"file_path": "b.py"}, "y = 2", id="call_0").tool("mcp__flex__flex", {"query": "x"}, "rows")
    task, parent = session.call("Task", {"prompt": "Count them"}), session.last
    session.user("Count them", isSidechain=True, parentUuid=None).assistant("Three.", isSidechain=True)
    session.last = parent
    session.result(task, "Three.").add("attachment", attachment={"type": "queued_command", "prompt": "and lint"})
    session.turn("yes", "Done.").turn("yes", "Done.")
    session.records.append({"type": "summary", "summary": "Totals", "leafUuid": session.last})
    return session


def busy_codex(style="paginated"):
    thread = Codex(style=style).turn("yes", "Done.").user("Fix the café total 🙂", cwd=f"{CWD}/api")
    thread.response("reasoning", summary=[{"type": "summary_text", "text": "Rounding?"}])
    thread.tool("exec_command", {"cmd": "make"}, running(7, "building"))
    thread.tool("apply_patch", patch("Add File: a.py"), "Success. Updated the following files:", id="call_0")
    thread.tool("write_stdin", {"session_id": 7}, exited(2, "boom"), id="call_0")
    thread.script('text(await tools.exec_command({cmd: "cat a.py"}))', ran("cat a.py", "x", reads=["a.py"]))
    both = f"await tools.exec_command({{cmd: 'ls'}}); await tools.apply_patch(`{patch('Update File: no.py')}`)"
    thread.script(both, ran("ls", "a.py"), status="failed", printed="apply_patch verification failed: no such file")
    thread.tool("flex", {"query": "x"}, "rows", namespace="mcp__flex").assistant("Fixed.")
    thread.message("assistant", "So far: totals.").add("compacted", message="Another model wrote:\nSo far: totals.")
    return thread.turn("yes", "Done.")
