import os
import pty
import re
import subprocess

import pytest
from markdown_it import MarkdownIt

from tests.history.readers.transcripts import Claude
from tests.support import BIN

HOSTILE = "\x1b]0;title\x07 \x1b[2J \x9b31m"


@pytest.fixture
def session(home, flex):
    session = Claude().user(f"Make the build pass {HOSTILE}")
    session.assistant({"type": "thinking", "thinking": "Perhaps the linker."})
    session.tool("Bash", {"command": f"make {HOSTILE}"}, f"Exit code 2\nundefined symbol {HOSTILE}", error=True)
    session.assistant("A library is missing.\n" + "line\n" * 80).turn("Add it", "Added.").save(home)
    flex("init", "--module", "claude-code", "--no-embed")
    return session


def test_a_pipe_gets_the_conversation_as_text(session, flex):
    brief, full = flex("show", session.id[:8]).stdout, flex("show", session.id, "--full").stdout
    places = [brief.index(text) for text in ("\nyou", "> Bash make", "(failed)", "A library", "Add it", "Added.")]
    assert places == sorted(places)
    for detail in ("Perhaps the linker", "undefined symbol"):
        assert detail in full
        assert detail not in brief
    assert not set("\x1b\x07\x9b") & set(brief + full)


def test_json_has_the_session_and_its_messages(session, flex):
    shown = flex.json("show", session.id)
    assert (shown["session_id"], shown["host"], shown["project"]) == (session.id, "claude-code", "shop")
    assert [each["type"] for each in shown["messages"][:3]] == ["user_prompt", "tool_call", "assistant"]
    assert HOSTILE in shown["messages"][0]["content"]


def test_a_terminal_gets_the_pager_opened_at_the_message(session, home, flex):
    pager = home.write("bin/less", '#!/bin/sh\necho "$@" > "$HOME/arguments"; cat > "$HOME/paged"\n')
    pager.chmod(0o755)
    wanted = flex.value("SELECT id FROM messages WHERE content = 'Add it'")
    ours, theirs = pty.openpty()
    env = {**os.environ, "PAGER": str(pager), "TERM": "xterm"}
    subprocess.run([BIN / "flex", "show", wanted], stdin=theirs, stdout=theirs, env=env, check=True, timeout=60)
    os.close(ours)
    os.close(theirs)
    paged = (home / "paged").read_text()
    colours, line = (home / "arguments").read_text().split()
    assert colours == "-R"
    assert paged.split("\n")[int(line[1:-1]) + 1].strip() == "Add it"
    assert not [text for text in ("\x1b]0", "\x1b[2J", "\x07", "\x9b") if text in paged]


def test_an_id_that_fits_none_or_several_says_so(session, home, flex):
    assert "no session" in flex("show", "zz", code=1).stderr
    flex("show", " ", code=2)
    twin = Claude("twin")
    twin.common["sessionId"] = session.id[:8] + "-twin"
    twin.turn("Another one", "Yes.").save(home)
    assert "Another one" in flex("show", session.id[:8], code=1).stderr


def test_markdown_keeps_a_replys_form_and_lets_no_text_out_of_its_place(home, flex):
    attacks = [
        "<script>alert(1)</script>",
        "![x](https://example.com/seen.png)",
        "[x](JavaScript:alert(1))",
        "![x][later]",
        "[later]: https://example.com/seen.png",
        "```\nnever closed",
        "````\n```\n<b>\n\n# Forged\n<img src=x>",
        "> " * 30 + "<img src=x>",
        HOSTILE,
    ]
    session = Claude().user("Fix <img src=x> *now*").assistant("It is **done**: see `Vec<T>`.")
    session.tool("Edit", {"file_path": "/a.py", "old_string": "old", "new_string": "new"}, "Updated")
    for attack in attacks:
        session.tool("Bash", {"command": attack}, attack).assistant(attack)
    session.turn("Thanks", "Welcome.").save(home)
    flex("init", "--module", "claude-code", "--no-embed")
    reader = MarkdownIt("commonmark", {"maxNesting": 100})
    reader.validateLink = lambda url: True

    for flags in ((), ("--full",)):
        text = flex("show", session.id, "--format", "md", *flags).stdout
        page = reader.render(text)
        assert "<strong>done</strong>: see <code>Vec&lt;T&gt;</code>" in page
        assert not [tag for tag in ("<script", "<img", "<a ", "<b>", "\x1b", "\x9b") if tag in page]
        assert re.findall(r"<h[12]>(\w+)", page) == ["Fix", "1", "2"]
        assert ("-old\n+new" in text) == bool(flags)
    saved = flex.json("show", session.id, "--format", "html")
    assert saved["text"] == flex("show", session.id[:8], "--format", "html").stdout
    assert "Welcome." in saved["text"]
