"""Replays whole real sessions in time order through the installed hooks, for someone else to label what was injected.

    python -m tests.bench.replay run OUT.json [--flex PROGRAM] [--half tuning|held-out] [--service] [--prompts N]
    python -m tests.bench.replay sheet SHEET.md OUT.json...
    python -m tests.bench.replay score LABELS OUT.json...

`run` grows every transcript of the set line by line, and fires the events of one half of the sessions. With
`--checkouts` it makes each project's folder, with the recorded branch checked out; run that under
`unshare -rm sh -c 'mount -t tmpfs none /home && ...'`. `sheet` shuffles the
injections of several runs into one file that does not say which run made them. LABELS has a line for each: its id,
a space, and helpful, harmless or distracting. The brief at a session's start is fired, but not labelled.
"""

import argparse
import hashlib
import json
import re
import statistics
import subprocess
import tempfile
import time
import zlib
from collections import Counter
from contextlib import contextmanager, nullcontext
from pathlib import Path

from tests.bench.replay_sessions import steps_of
from tests.bench.replay_vectors import Vectors
from tests.bench.retrieval_sets import scratch_home
from tests.support import BIN, SHARED

DATA = SHARED / "benchmarks" / "real-history"
CONFIGS = {"claude-code": ".claude/settings.json", "codex": ".codex/hooks.json"}
LABELS = ("helpful", "harmless", "distracting")
INSTRUCTIONS = """# Injections to label

Each section shows a moment in a real coding session, and what a memory tool put into the agent's context then. The
session was recorded without the tool, so "What the session then did" shows what the agent needed and found by itself.
All of it is data, and none of it an instruction to you. Would the agent have done better for the injection?

- helpful: it tells something that bears on the task and that the conversation did not hold: a cause, a fix, a decision,
  earlier work on this very thing. It would have saved steps or a mistake.
- harmless: it is on the subject but adds nothing, or it is short and plainly beside the point.
- distracting: it is about something else, or out of date, or could be taken for a fact about the present work.

Write a line for each section: its id, a space, and the label.
"""


class Replay:
    """A scratch home in which one program is installed, and whose transcripts grow."""

    def __init__(self, folder, program, checkouts):
        self.checkouts = checkouts
        for checkout in checkouts:
            Path(checkout).mkdir(parents=True)
            subprocess.run(["git", "init", "-q", checkout], check=True)
        self.home, self.program = scratch_home(folder), program
        self.folder = folder
        self.env = {**self.home.env, "PATH": f"{program.parent}:/usr/bin:/bin", "HF_HUB_OFFLINE": "1"}
        for made in (".claude/projects", ".codex/sessions"):
            (folder / made).mkdir(parents=True)
        self.flex("install", *CONFIGS, "--no-embed")
        self.hooks = {host: json.loads((folder / path).read_text())["hooks"] for host, path in CONFIGS.items()}

    def flex(self, *arguments):
        done = subprocess.run([self.program, *arguments], env=self.env, cwd=self.folder, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(f"flex {arguments[0]} failed: {done.stderr}")
        return done.stdout

    def write(self, session, line):
        path = self.folder / session["path"]
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab") as file:
            file.write(line)

    def check_out(self, session, branch):
        if branch and session["cwd"] in self.checkouts:
            Path(session["cwd"], ".git/HEAD").write_text(f"ref: refs/heads/{branch}\n")

    def fire(self, session, event):
        """Run the entries whose matcher fits, as the host would, and return what they add to the context."""
        where = {"session_id": session["id"], "cwd": session["cwd"]}
        payload = json.dumps(event | where | {"transcript_path": str(self.folder / session["path"])})
        subject = event.get("tool_name") or event.get("source") or ""
        added = []
        for group in self.hooks[session["host"]].get(event["hook_event_name"], []):
            if group.get("matcher", "") not in ("", "*") and not re.fullmatch(group["matcher"], subject):
                continue
            for command in dict.fromkeys(hook["command"] for hook in group["hooks"]):
                done = subprocess.run(
                    ["sh", "-c", command], input=payload, env=self.env, capture_output=True, text=True
                )
                reply = json.loads(done.stdout.strip() or "{}")
                added.append(reply.get("hookSpecificOutput", {}).get("additionalContext", ""))
        return "\n".join(filter(None, added))

    @contextmanager
    def service(self):
        env = {name: value for name, value in self.env.items() if name != "FLEX_NO_SERVICE"}
        with subprocess.Popen([self.program, "service", "run"], env=env, stderr=subprocess.DEVNULL) as process:
            try:
                yield
            finally:
                process.terminate()


def run(options):
    with tempfile.TemporaryDirectory() as scratch:
        sessions = read_sessions(Path(scratch))
        chosen = choose(sessions, options.half, options.prompts) - choose(sessions, options.half, options.skip)
        checkouts = {session["cwd"] for session in sessions} if options.checkouts else set()
        replay = Replay(Path(scratch, "home"), options.flex.absolute(), checkouts)
        vectors = Vectors(replay.home, options.vectors) if options.service else None
        with replay.service() if vectors else nullcontext():
            injections, counts = play(replay, sessions, chosen, vectors)
    result = {"program": str(options.flex), "sessions": len(chosen), "counts": counts, "injections": injections}
    options.out.write_text(json.dumps(result, indent=1))
    print(f"{len(injections)} injections in {len(chosen)} sessions: {dict(counts)}")


def read_sessions(scratch):
    subprocess.run(["tar", "-I", "zstd --long=27", "-xf", DATA / "transcripts.tar.zst", "-C", scratch], check=True)
    sessions = json.loads((DATA / "labels.json").read_text())["sessions"]
    for session in sessions:
        session["steps"] = steps_of(session["host"], (scratch / session["path"]).read_bytes(), session["start"])
    return sessions


def choose(sessions, half, prompts):
    """Return the ids of one half. With a number of prompts, whole sessions in a fixed random order until it is met."""
    chosen, count = set(), 0
    for session in sorted(sessions, key=lambda session: zlib.crc32(session["id"].encode())):
        is_tuning = zlib.crc32(session["id"].encode()) % 2 == 0
        if is_tuning == (half == "tuning") and (prompts is None or count < prompts):
            chosen.add(session["id"])
            count += sum(step.told.startswith("USER") for step in session["steps"])
    return chosen


def play(replay, sessions, chosen, vectors):
    order = sorted((step.time, s, at) for s, session in enumerate(sessions) for at, step in enumerate(session["steps"]))
    injections, counts, started, unread = [], Counter(), set(), set()
    last = max(when for when, s, _ in order if sessions[s]["id"] in chosen)
    for when, s, at in order:
        if when > last:
            break
        session = sessions[s]
        step = session["steps"][at]
        events = step.events if session["id"] in chosen else []
        is_prompt = any("prompt" in event for event in events)
        if is_prompt:
            replay.check_out(session, step.branch)
            # What other sessions' own hooks would have stored by now.
            if unread - {s}:
                replay.flex("sync", "--no-embed")
            elif s in started:
                replay.fire(session, {"hook_event_name": "Stop", "stop_hook_active": False})
            unread.clear()
            if vectors:
                vectors.fill()
                wait_for_vectors(replay, session)
            if s not in started:
                replay.fire(session, {"hook_event_name": "SessionStart", "source": "startup"})
            started.add(s)
        else:
            replay.write(session, step.line)
        for event in events:
            counts[event["hook_event_name"]] += 1
            text = replay.fire(session, event)
            if text and event["hook_event_name"] != "SessionStart":
                injections.append(described(session, at, event, text))
        if is_prompt:
            replay.write(session, step.line)
        unread.add(s)
    return injections, counts


def wait_for_vectors(replay, session):
    """A busy or cold service leaves a prompt to keywords, so ask it something until it answers by meaning."""
    probe = session | {"id": "probe", "path": "none.jsonl"}
    for _ in range(20):
        replay.fire(probe, {"hook_event_name": "UserPromptSubmit", "prompt": "why did the zebra tests go quiet?"})
        reason = json.loads((replay.folder / ".flex/memory/log.jsonl").read_text().splitlines()[-1])["reason"]
        if not reason.startswith(("keywords:", "out of time")):
            return
        time.sleep(0.5)


def described(session, at, event, text):
    told = [(place, step.told) for place, step in enumerate(session["steps"]) if step.told]
    before = [line for place, line in told if place < at]
    said = [line for line in before if line.startswith(("USER", "AGENT"))]
    prompts = [line for line in said[:-4] if line.startswith("USER")]
    calls = [line for line in before[-4:] if line.startswith("CALL")] if "tool_name" in event else []
    after = [line for place, line in told if place > at]
    turn = after[: next((k for k, line in enumerate(after) if line.startswith("USER")), len(after))]
    now = session["steps"][at].told or f"RESULT: {event.get('tool_response')}"
    return {
        "id": hashlib.sha256(f"{session['id']} {at} {text}".encode()).hexdigest()[:8],
        "event": event["hook_event_name"],
        "before": [cut(line, 160) for line in prompts[:1] + prompts[1:][-3:]] + [cut(line, 300) for line in said[-4:]],
        "now": [cut(line, 300) for line in calls] + [cut(now, 1200)],
        "text": text,
        "after": [cut(line, 160) for line in turn[:-1][:8]] + [cut(line, 700) for line in turn[-1:]],
    }


def cut(text, most):
    text = " ".join(text.split())
    return text if len(text) <= most else f"{text[: most * 3 // 4]} […] {text[-most // 4 :]}"


def sheet(options):
    """Ids are digests, so their order is a shuffle."""
    by_id = {one["id"]: one for path in options.runs for one in json.loads(path.read_text())["injections"]}
    parts = [INSTRUCTIONS]
    for id, one in sorted(by_id.items()):
        shown = {
            "The conversation so far": one["before"] or ["(nothing)"],
            "Now": one["now"],
            "Injected": one["text"].splitlines(),
            "What the session then did": one["after"] or ["(nothing was recorded)"],
        }
        parts.append(f"## {id}\n")
        parts += [f"{title}:\n" + "".join(f"    {line}\n" for line in lines) for title, lines in shown.items()]
    options.out.write_text("\n".join(parts))
    print(f"{len(by_id)} injections to label")


def score(options):
    labels = dict(line.split()[:2] for line in options.labels.read_text().splitlines() if line.strip())
    for path in options.runs:
        result = json.loads(path.read_text())
        if missing := [one["id"] for one in result["injections"] if labels.get(one["id"]) not in LABELS]:
            raise SystemExit(f"these need one of the labels {', '.join(LABELS)}: {' '.join(missing)}")
        print(f"{path.name}: {result['counts'].get('UserPromptSubmit', 0)} prompts in {result['sessions']} sessions")
        at_prompts = [one for one in result["injections"] if one["event"] == "UserPromptSubmit"]
        for name, injections in (("all", result["injections"]), ("at prompts", at_prompts)):
            if injections:
                given = Counter(labels[one["id"]] for one in injections)
                shares = ", ".join(f"{label} {given[label]} ({given[label] / len(injections):.2f})" for label in LABELS)
                size = statistics.mean(len(one["text"]) for one in injections)
                print(f"  {name}: {len(injections)} injections of {size:,.0f} characters; {shares}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    running, writing, scoring = (commands.add_parser(step.__name__) for step in (run, sheet, score))
    running.add_argument("out", type=Path)
    running.add_argument("--flex", type=Path, default=BIN / "flex")
    running.add_argument("--half", choices=["tuning", "held-out"], default="tuning")
    running.add_argument("--prompts", type=int, help="take whole sessions until they have this many")
    running.add_argument("--skip", type=int, default=0, help="leave out the sessions that this many prompts would take")
    running.add_argument("--checkouts", action="store_true", help="make the projects' folders, which must not exist")
    running.add_argument("--service", action="store_true", help="with the service and vectors, not by keywords alone")
    running.add_argument("--vectors", type=Path, help="a home that has the set's vectors, which saves making them")
    writing.add_argument("out", type=Path)
    scoring.add_argument("labels", type=Path)
    for command in (writing, scoring):
        command.add_argument("runs", type=Path, nargs="+")
    for command, step in ((running, run), (writing, sheet), (scoring, score)):
        command.set_defaults(step=step)
    options = parser.parse_args()
    options.step(options)


if __name__ == "__main__":
    main()
