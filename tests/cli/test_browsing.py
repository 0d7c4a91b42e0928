"""`flex sessions`, `flex usage`, `flex why --blame`, the filters and the picker, on one small history."""

import re

import pytest

from flex.cli.columns import width_of
from tests.cell.repositories import apply_patch, bash, commit, index, repository, write
from tests.history.metered import Claude, Codex
from tests.support import BIN
from tests.terminal import Terminal

HOSTILE = "\x1b]0;title\x07 \x1b[2J \x9b31m \u202e"
RETRY = f"def retry(action):\n    return action() or action()\n\n\nNOISE = 'the {HOSTILE} sign of a bad day'\n"


class Week:
    def __init__(self, home):
        self.shop = repository(home / "shop")
        cwd = str(self.shop)
        self.retry = Claude("retry", day=2, cwd=cwd).user(f"Retry payments {HOSTILE}")
        write(self.retry, self.shop / "src/retry.py", RETRY)
        bash(self.retry, "git commit -am Retry", "[main 1a2b3c4] Retry\n 1 file changed")
        bash(self.retry, "pytest", "Exit code 1\n1 failed", error=True)
        self.retry.assistant("The migration is next.").used(1_000_000, 0)
        self.pause = Codex("pause", day=4, cwd=cwd).user("支払いの再試行を遅くしてください。" * 5)
        apply_patch(self.pause, "*** Update File: src/retry.py\n@@\n+PAUSE_SECONDS = 30\n def retry(action):")
        self.pause.assistant("Payments now wait.").used(100_000, 0)
        self.feed = Claude("feed", day=5, cwd=str(repository(home / "o'blog")))
        self.feed.turn("Hide drafts about payments", "Hidden.").used(10, 10, model="ours")
        job = Claude("job", day=6, cwd=cwd)
        job.common["entrypoint"] = "sdk-cli"
        job.turn("Lint the tree", "Clean.")
        commit(self.shop, "By hand", {"src/retry.py": f"PAUSE_SECONDS = 30\n{RETRY}LIMIT = 'typed by hand'\n"})
        index(home, self.retry, self.pause, self.feed, job)


@pytest.fixture
def week(home):
    return Week(home)


def on_screen(week, *arguments, columns=80):
    """What a terminal is sent, of which only colours may be escapes."""
    with Terminal(BIN / "flex", *arguments, columns=columns, cwd=week.shop) as terminal:
        assert terminal.finish() == 0, terminal.text
    assert not set("\x1b\x07\x9b\u202e") & set(re.sub(r"\x1b\[[0-9;]*m", "", terminal.raw.decode()))
    lines = [line for line in terminal.text.splitlines() if not line.startswith("note:")]
    assert max(map(width_of, lines)) <= columns
    return lines


def test_sessions_are_this_projects_unless_the_filters_say_otherwise(week, home, flex):
    def ids(*arguments, cwd=week.shop / "src"):
        return [row["session_id"] for row in flex.json("sessions", *arguments, cwd=cwd)]

    retry, pause, feed = week.retry.id, week.pause.id, week.feed.id
    assert ids() == [pause, retry]
    assert ids("--all") == ids(cwd=home.path) == [feed, pause, retry]
    assert ids("--project", "o'blog") == [feed]
    assert ids("--project=.", "--host", "claude") == [retry]
    assert ids("--all", "--since", "2026-03-04", "--until", "2026-03-04") == [pause]
    assert ids("--all", "payments") == [feed, retry, pause], "titles come first"
    assert ids("--all", "migrati", "claude") == [retry]
    assert ids('"', "AND", "(") == []
    assert len(ids("--scripted")) == 3
    notes = flex("sessions", "--limit", "1", cwd=week.shop).stderr
    assert "1 scripted session; add --scripted" in notes
    assert "1 of 2 sessions; for the rest: --limit 2" in notes


def test_a_session_is_listed_with_what_came_of_it(week, flex):
    row = flex.json("sessions", cwd=week.shop)[1]
    assert (row["git_branch"], row["outcome"], row["cost_usd"]) == ("main", "1 commit on main; tests failed", 6)
    piped = flex("sessions", "--all").stdout.splitlines()
    assert [line.split()[:2] for line in piped[::2]] == [
        [week.feed.id[:8], "2026-03-05"],
        [row["short_id"], "2026-03-02"],
    ]
    assert piped[0].endswith("?"), "a model without a price is not free"
    for columns, lines_each in ((80, 2), (160, 1)):
        shown = on_screen(week, "sessions", columns=columns)
        assert shown.index("") == 2 * lines_each
        assert shown[2 * lines_each - 1].endswith("tests failed; 1 commit")


def test_a_short_id_names_one_session(week, home, flex):
    twin = Codex("twin", day=4, cwd=str(week.shop)).turn("At the same moment", "Yes.")
    twin.save(home)
    for row in flex.json("sessions", "--host", "codex"):
        assert 8 < len(row["short_id"]) < 18
        assert flex.json("show", row["short_id"])["session_id"] == row["session_id"]


def test_a_sub_agents_session_counts_as_its_parents(week, home, flex):
    spawned = {"subagent": {"thread_spawn": {"parent_thread_id": week.pause.id, "depth": 1}}}
    helper = Codex("helper", day=7, cwd=str(week.shop), source=spawned)
    helper.turn("Check the pause", "It holds.").used(200_000, 0).save(home)
    listed = flex.json("sessions", "--host", "codex")
    assert [(row["session_id"], row["cost_usd"]) for row in listed] == [(week.pause.id, 0.75)]


def test_search_takes_the_same_filters(week, flex):
    def found(*flags):
        return {row["session_id"] for row in flex.json("search", "payments", *flags)}

    assert found("--project", "o'blog") == {week.feed.id}
    assert found("--host=codex") == {week.pause.id}
    assert found("--since", "2026-03-03", "--until", "2026-03-04") == {week.pause.id}
    assert flex.json("search", "@cost", "--since", "2026-01-01", "--host", "codex")[0]["results"][0]["requests"] == 1


def test_a_filter_that_cannot_hold_is_refused(week, flex):
    for arguments, complaint in (
        (["search", "SELECT 1", "--host", "codex"], "not SQL"),
        (["search", "payments", "--host", "codx"], "did you mean codex"),
        (["sessions", "--since", "soon"], "is not a date"),
        (["sessions", "--all", "--project", "shop"], "contradict"),
        (["usage", "--since", "2026-03-02", "--until", "2026-03-01"], "is later than"),
    ):
        assert complaint in flex(*arguments, code=2).stderr
    assert "did you mean shop" in flex("sessions", "--project", "shoop", code=1).stderr.lower()


def test_usage_adds_up_and_draws_it(week, flex):
    march = ("usage", "--since", "2026-03-01", "--until", "2026-03-31")
    by_host = flex.json(*march, "--by", "host")
    assert [(row["host"], row["cost_usd"]) for row in by_host["rows"]] == [("claude-code", 6), ("codex", 0.25)]
    assert (by_host["cost_usd"], by_host["unpriced"]) == (6.25, [{"model": "ours", "requests": 1}])
    assert flex.json(*march, "--project", "shop", "--host", "codex")["cost_usd"] == 0.25
    days = [line.split() for line in on_screen(week, *march) if line.startswith(("2026", "total"))]
    assert [words[5] for words in days] == ["$6.00", "$0.25", "?", "$6.25+"]
    assert len(days[0][6]) > 10 * len(days[1][6]) > 0
    assert sum("$6.00" in line for line in on_screen(week, *march, "--by", "session", columns=60)) == 1
    assert "--until 2026-03-06 shows" in flex("usage", "--until", "2026-12-01").stderr


def test_blame_gives_each_line_its_host_date_and_request(week, flex):
    file, origins, lines = (part["results"] for part in flex.json("why", "src/retry.py", "--blame", cwd=week.shop))
    authors = {origin["origin"]: origin["host"] or origin["subject"] for origin in origins}
    expected = ["codex", "claude-code", "claude-code", None, None, "claude-code", "By hand"]
    assert [authors.get(line["origin"]) for line in lines] == expected
    assert file[0]["by_agents"] == "4 of 5 lines"
    piped = flex("why", "src/retry.py:2-3", "--blame", cwd=week.shop).stdout.splitlines()[2:]
    assert [line.startswith("claude 2026-03-02 Retry payments") for line in piped] == [True, True]
    assert piped[1].endswith("3 |     return action() or action()")
    shown = on_screen(week, "why", "src/retry.py", "--blame")[2:9]
    assert {width_of(line.partition("│")[0]) for line in shown} == {37}
    assert shown[0].startswith("codex 2026-03-04 支払い")


def test_the_picker_searches_as_you_type(week):
    def pick(keys, *command):
        with Terminal(BIN / "flex", *command, cwd=week.shop) as terminal:
            terminal.wait_for("1 of 2 in shop")
            terminal.type(keys)
            code = terminal.finish()
        assert b"\x1b]0;title" not in terminal.raw
        return code, terminal.text

    assert "The migration is next." in pick("\x1b[B\x1b[B\r", "show")[1]
    # Enter does nothing while no session fits, and Tab then finds it in the other project.
    assert week.feed.id in pick("draf\r\t\r", "show", "--format", "md")[1]
    assert f"claude --resume {week.retry.id}" in pick("migr\r", "resume", "--print")[1]
    assert pick("\x03", "resume")[0] == 130


@pytest.mark.parametrize("command", ["show", "resume"])
def test_without_a_terminal_nothing_is_asked(flex, command):
    assert "`flex sessions` lists" in flex(command, code=2).stderr


def test_no_command_lets_stored_text_turn_the_direction_of_a_line(week, flex):
    for command in (
        ("why", "src/retry.py"),
        ("why", "src/retry.py", "--blame"),
        ("show", week.retry.id),
        ("show", week.retry.id, "--format", "md"),
        ("forget", "--text", "Retry payments", "--dry-run"),
    ):
        said = flex(*command, cwd=week.shop).stdout
        assert "Retry payments" in said and "\u202e" not in said, command
    assert "\\u202e" in flex("search", "SELECT content FROM messages").stdout, "JSON keeps it, as an escape"
