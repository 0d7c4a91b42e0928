"""`flex sync` says when search has no vectors, and what turns them on."""

import re

from tests.history.readers.transcripts import Claude, Codex


def test_each_reason_for_vectors_being_off_is_told_with_its_cure(home, flex):
    Claude().turn("Why is the total wrong?", "It rounded twice.").save(home)
    flex("init", "--module", "claude-code", "--no-embed")
    assert "Vectors are off for claude_code" in flex("sync").stdout
    assert "`flex reembed --cell claude_code`" in flex.json("sync")[0]["vectors_off"]

    flex("init", "--module", "claude-code")
    assert "because of --no-embed; `flex sync` makes" in flex("sync", "--no-embed").stdout
    assert re.search(r"keywords alone for now: .*; .", flex("sync").stdout)


def test_the_command_that_it_names_turns_them_on(home, flex, model):
    Claude().turn("Why is the total wrong?", "It rounded twice.").save(home)
    flex("init", "--module", "claude-code", "--no-embed")

    flex(*re.search("`flex (.*)` turns them on", flex("sync").stdout)[1].split())

    assert "ectors" not in flex("sync").stdout
    assert flex.value("SELECT count(*) FROM vec_ops('total')") == 2

    Codex().turn("Add tax to the total", "Added.").save(home)
    flex("init", "--module", "codex", "--no-embed")
    assert "codex is not searched by meaning" in flex("search", "SELECT id FROM vec_ops('total')").stderr
