"""Who spoke in a session, what kind of session it was, and its title."""

import json
from datetime import timedelta

import pytest

from tests.history.readers.hosts import Copilot, Gemini, Hermes, OpenClaw, OpenClawFiles, OpenCode1
from tests.history.readers.transcripts import CWD, Claude, Codex, encode, ran
from tests.recall.remembering import build, fire, items
from tests.text.test_prompts import FILES, INIT, LEARN, PICTURE, PLAN, TEAMMATE

SPOKEN = "type NOT IN ('tool_call', 'assistant')"
QUESTIONS = [{"question": "Which?", "options": [{"label": "Redis, managed"}, {"label": "SQS"}]}]
REFUSED = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n"


def command(name, arguments=""):
    return f"<command-name>/{name}</command-name>\n<command-args>{arguments}</command-args>"


def talkative_claude():
    session = Claude().user(command("clear")).user(command("model", "opus")).turn(command("build", "a queue"), "On it.")
    for answer in ("SQS", "Redis, managed, and NATS, later"):
        session.tool("AskUserQuestion", {"questions": QUESTIONS}, "ok", questions=QUESTIONS, answers={"Which?": answer})
    session.tool("Bash", {"command": "rm -r a"}, REFUSED + "keep the folder", error=True)
    session.tool("Bash", {"command": "cat log"}, REFUSED + "only a file's text")
    session.user(TEAMMATE.format("The cart is done.")).user(TEAMMATE.format("pasted"), promptSource="typed")
    session.user("<system-reminder> is a tag that I keep seeing").user(PLAN)
    return session.user("<system_instruction>\nUse tabs.\n</system_instruction>\nIndent it")


def relay(session, agent, record):
    session.add("progress", data={"type": "agent_progress", "agentId": agent, "message": record})


def imported(source):
    thread = Codex("imported", day=9, style="legacy").event("task_started", turn_id="external-import-turn-1")
    thread.event("user_message", message="Why the stall?").assistant("[external_agent_tool_result]\nWARN okapi")
    thread.assistant("An index.").turn("Add it", "Added.")
    return thread, json.dumps({"records": [{"source_path": str(source), "imported_thread_id": thread.id}]})


def test_claude_code_hides_a_persons_words_in_results_and_sends_others_in_their_name(home, follow):
    talkative_claude().save(home)

    cell = follow("claude-code")

    assert cell.messages(where=SPOKEN) == [
        ("command", "/clear"),
        ("command", "/model opus"),
        ("user_prompt", "/build a queue"),
        ("user_prompt", "and NATS, later"),
        ("user_prompt", "keep the folder"),
        ("agent_prompt", TEAMMATE.format("The cart is done.")),
        ("user_prompt", TEAMMATE.format("pasted")),
        ("user_prompt", "<system-reminder> is a tag that I keep seeing"),
        ("user_prompt", "# Refunds\nAdd them."),
        ("user_prompt", "Indent it"),
        ("notice", "<system_instruction>\nUse tabs.\n</system_instruction>"),
    ]
    assert cell.rows("SELECT title, kind FROM sessions") == [("/build a queue", "interactive")]


def test_a_makeshift_title_gives_way_to_the_first_request(home, follow):
    session, cell = Claude().user(command("clear")), follow("claude-code")
    titles = []
    for step in (lambda: None, lambda: session.turn(command("init"), "Reading."), lambda: session.user("Add tax")):
        step()
        session.save(home)
        titles += cell.rows("SELECT title FROM sessions")

    assert titles == [("Only commands: /clear",), ("/init: Reading.",), ("Add tax",)]


@pytest.mark.parametrize("has_own_file", [False, True])
def test_a_sub_agents_edit_in_progress_records_is_stored_once(home, follow, has_own_file):
    session = Claude().user("Delegate")
    agent = Claude("a1", parent=session).tool("Write", {"file_path": "tax.py", "content": "x"}, "Created")
    task = session.call("Task", {"prompt": "Write it"})
    for record in agent.records:
        relay(session, "a1", {name: record[name] for name in ("type", "uuid", "timestamp", "message")})
    session.result(task, "Done.").save(home)
    if has_own_file:
        agent.save(home)

    edits = follow("claude-code").messages("target_file, success, agent_id", "tool_name = 'Write'")

    assert edits == [(f"{CWD}/tax.py", 1, "a1")]


def test_codex_keeps_typed_answers_and_the_command_that_ran(home, follow):
    thread = Codex().user(f"{FILES}## My request:\nTidy it")
    answers = {"answers": {"broker": {"answers": ["SQS", "user_note: in Ireland"]}}}
    thread.tool("request_user_input", {"questions": QUESTIONS}, json.dumps(answers))
    thread.script('text(await tools.exec_command({cmd: "echo asked"}))', ran("echo ran", "ran"))
    cell = follow("codex")
    expected = [
        ("user_prompt", "Tidy it", None),
        ("tool_call", "request_user_input", 1),
        ("user_prompt", "in Ireland", None),
        ("tool_call", "exec_command echo ran", 1),
    ]

    home.write(thread.path, encode(thread.records[:-2]))
    cell.sync()
    thread.save(home)
    assert cell.messages("type, content, success") == expected
    home.write(thread.path.replace("sessions", "archived_sessions"), encode(thread.records))
    assert cell.messages("type, content, success") == expected
    assert (cell.hits("asked"), cell.rows("SELECT message_count FROM sessions")) == (0, [(4,)])


@pytest.mark.parametrize("original", ["followed", "not followed", "stored", "lost"])
def test_a_session_that_codex_imported_is_stored_once(home, follow, original):
    source = Claude().turn("Why the stall?", "An index.").save(home)
    thread, index = imported(source)
    if original == "stored":
        follow("claude-code").sync()
    if original == "followed":
        follow("claude-code")
    if original in ("stored", "lost"):
        source.unlink()
    thread.save(home)
    home.write(".codex/external_agent_session_imports.json", index)

    cell = follow("codex")

    copy = [("user_prompt",), ("notice",), ("assistant",)] if original in ("lost", "not followed") else []
    assert cell.messages("type") == [*copy, ("user_prompt",), ("assistant",)]
    assert cell.rows("SELECT kind FROM sessions") == [("interactive",)]


def test_gemini_steering_and_answers_are_typed_and_a_hooks_reason_is_not(home, start, follow):
    host = start(Gemini)
    host.prompt("Tidy it")
    host.call("ask_user", {"questions": QUESTIONS}, json.dumps({"answers": {"0": "NATS"}}) + "\n")
    steering = {"text": "User steering update:\n<user_input>\nskip docs\n</user_input>\nInternal instruction: go."}
    host.append(host.message("user", [steering, {"functionResponse": {"id": "call_1"}}]))
    host.append(host.message("user", [{"text": "Lint first."}], displayContent=[{"text": "Tidy it"}]))
    host.reply("Linted.")
    host.clock -= 1.9
    host.prompt("Test first.")
    (home / ".cache").mkdir(exist_ok=True)
    (home / ".gemini").rename(home / ".cache/.gemini")
    home.write(".cache/.gemini/tmp/shop/logs.json", '[{"sessionId": "other", "message": "hello"}]')

    cell = follow("gemini")

    assert cell.messages(where=SPOKEN) == [
        *(("user_prompt", "Tidy it"), ("user_prompt", "NATS"), ("user_prompt", "skip docs")),
        *(("notice", "Lint first."), ("notice", "Test first.")),
    ]
    assert cell.rows("SELECT kind FROM sessions") == [("scripted",)]


def test_copilot_answers_are_typed_and_a_hooks_reason_is_not(start, follow):
    host = start(Copilot)
    host.call("ask_user", {"question": "Which?"}, "User selected: SQS")
    host.call("ask_user", {"question": "Which?"}, "User responded: NATS")
    host.event("hook.end", hookType="agentStop", output={"decision": "block", "reason": "Lint first."})
    host.event("user.message", content="Lint first.")
    host.event("user.message", content="Lint first.")

    assert follow("copilot").messages(where=SPOKEN) == [
        *(("user_prompt", "NATS"), ("notice", "Lint first."), ("user_prompt", "Lint first."))
    ]


def test_opencode_and_hermes_store_a_template_as_its_command(start, follow):
    opencode, hermes = start(OpenCode1), start(Hermes)
    opencode.turn(INIT.format(""), "Reading.")
    refusal = "The user rejected permission to use this specific tool call with the following feedback: not there"
    opencode.call("bash", {"command": "rm a"}, refusal, failed=True)
    hermes.start("s2", title=PICTURE[:50])
    hermes.turn(f"{PICTURE}Which is red?", "The left.")
    hermes.prompt(LEARN.format("our deploy"))

    assert follow("opencode").messages(where=SPOKEN) == [("command", "/init"), ("user_prompt", "not there")]
    cell = follow("hermes")
    assert cell.messages(where=SPOKEN) == [("user_prompt", "Which is red?"), ("user_prompt", "/learn our deploy")]
    assert cell.rows("SELECT title FROM sessions") == [("Which is red?",)]


@pytest.mark.parametrize("kind", [OpenClaw, OpenClawFiles])
def test_what_a_heartbeat_finds_is_searchable_and_answers_no_request(start, follow, kind):
    host, cell = start(kind), follow("openclaw")
    host.turn("Order tape", "Ordered.")
    host.event("message", message={"role": "user", "content": "[OpenClaw heartbeat poll]"})
    cell.sync()
    host.run("df", "full")
    host.reply("The disk is full.")
    host.turn("Clear it", "Cleared.")

    assert cell.messages("type, content", "type IN ('assistant', 'notice')") == [
        *(("assistant", "Ordered."), ("notice", "The disk is full."), ("assistant", "Cleared."))
    ]


def launched(name, day, *prompts, pause=0, entrypoint="sdk-ts", cwd=CWD):
    session = Claude(name, day, cwd)
    session.common["entrypoint"] = entrypoint
    for prompt in prompts:
        session.turn(prompt, f"Did {name}.").clock += timedelta(seconds=pause)
    return session


def test_a_sessions_kind_comes_from_its_launch_and_from_who_typed(home, follow):
    resumed = launched("resumed", 4, "one", entrypoint="sdk-cli").user("two", entrypoint="cli")
    sessions = [launched("script", 1, "one", "two"), launched("editor", 2, "one", "two", pause=60)]
    sessions += [launched("cron", 3, "same", "same", pause=3600), resumed]
    review = Codex("review", 6, source={"subagent": {"other": "guardian"}}).turn("Judge this", "Allow.")
    for each in (*sessions, Codex("exec", 5, source="exec").turn("one", "Done."), review):
        each.save(home)
    kinds = "SELECT kind FROM sessions ORDER BY start_time"

    assert follow("claude-code").rows(kinds) == [("scripted",), ("interactive",), ("scripted",), ("interactive",)]
    codex = follow("codex")
    assert codex.rows(kinds) == [("scripted",), ("subagent",)]
    assert codex.messages("type", f"session_id = '{review.id}'") == [("notice",), ("notice",)]


def test_the_brief_gives_scripted_runs_only_the_places_that_are_left(home):
    def briefed():
        lines = items(fire("session_start", source="startup", cwd=cwd))
        return [line.split("Did ")[1].split(".")[0] for line in lines]

    cwd = str(home / "shop")
    worker = launched("worker", 2, "Add tax", cwd=cwd)
    worker.tool("Write", {"file_path": "tax.py", "content": "x"}, "Created")
    build(worker, *(launched(f"run{day}", day, "Word a commit", cwd=cwd) for day in range(3, 8)), home=home)
    assert briefed() == ["run7", "run6", "run5", "worker"]

    person = launched("person", 1, "Why?", entrypoint="cli", cwd=cwd)
    build(person, Claude("idle", 9, cwd).user(command("clear")), home=home)
    assert briefed() == ["worker", "person"]


def test_hundreds_of_retellings_do_not_push_real_work_out_of_a_search(home, follow):
    observer = launched("observer", 2, "Take notes")
    for number in range(600):
        observer.assistant(f"Tariff stall, tariff stall: note {number}")
    real = Claude().turn("Why?", "The tariff import has a stall, since the rates table lacks an index on its customer.")
    observer.save(home)
    real.save(home)

    assert (f"{real.id}_2",) in follow("claude-code").rows("SELECT id FROM search('tariff stall') LIMIT 4")
