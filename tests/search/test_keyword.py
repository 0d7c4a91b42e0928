import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.history.readers.transcripts import Claude, Codex

TEXTS = {
    "camel": "We renamed parseHTTPHeader in the JavaScript client.",
    "snake": "Call retry_with_backoff from worker.py with --dry-run set.",
    "forms": "The workers were running migrations at the Café.",
    "order": "The policy password is not the other thing.",
    "phrase": "Our password policy needs twelve letters; what's next?",
    "chinese": "数据库连接池在falcon上超时了",
    "korean": "데이터베이스가 느려서 캐시를 추가했다",
    "wide": "ｷｬｯｼｭ を消した",
    "error": "sqlite said NOT NULL constraint failed, and CORS too",
}


@pytest.fixture
def find(home, flex, ask):
    session = Claude()
    for text in TEXTS.values():
        session.user(text)
    session.tool("Bash", {"command": "make\nzebra"}, "line\n" * 3000 + "deep getUserName marker\n" + "line\n" * 3000)
    session.save(home)
    flex("init", "--module", "claude-code", "--no-embed")
    names = {text: name for name, text in TEXTS.items()}

    def find(text):
        rows = ask("SELECT m.content FROM keyword(?) k JOIN messages m USING (id) ORDER BY k.rank DESC", [text])
        return [names.get(row["content"], "tool") for row in rows]

    return find


def test_what_people_type_is_found(find):
    for text, wanted in {
        "parseHTTPHeader": ["camel"],
        "parsehttpheader": ["camel"],
        "http header": ["camel"],
        "parse_http_header": ["camel"],
        "javascript": ["camel"],
        "retryWithBackoff": ["snake"],
        "backoff": ["snake"],
        "worker.py": ["snake"],
        "--dry-run": ["snake"],
        "migration run": ["forms"],
        "cafe": ["forms"],
        "Cafe\u0301": ["forms"],
        '"password policy"': ["phrase"],
        "what's": ["phrase"],
        "连接池": ["chinese"],
        "超时": ["chinese"],
        "falcon": ["chinese"],
        "连接池为什么会超时": ["chinese"],
        "接连": [],
        "캐시": ["korean"],
        "キャッシュ": ["wide"],
        "NOT NULL constraint": ["error"],
        "CORS nowhere": ["error"],
        "zebra": ["tool"],
        "user name": ["tool"],
        "command": [],
        "migr*": ["forms"],
        "password NOT twelve": ["order"],
        "(falcon OR zebra) AND marker": ["tool"],
        "NEAR(twelve password, 2)": ["phrase"],
        "zebra NOT marker": [],
        "": [],
        "->": [],
    }.items():
        assert find(text) == wanted, text


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.sampled_from([*"\"'()*:^-+{},\\\0 ", " AND ", " OR ", "NOT ", "NEAR(", "policy", "连"]) | st.text(max_size=3)
    )
)
def test_any_text_is_a_valid_query(find, ask, pieces):
    rows = ask("SELECT * FROM keyword(?)", ["".join(pieces)])
    assert all(0 <= row["rank"] <= 1 and row["snippet"] for row in rows)


def test_snippets_mark_the_match_wherever_it_is(find, ask):
    for text, marked in {
        "worker.py": "from >>>worker.py<<< with",
        "migration": "running >>>migrations<<< at",
        "header": "renamed >>>parseHTTPHeader<<< in",
        "连接池": "数据库>>>连接池<<<在",
        "marker": "getUserName >>>marker<<< line",
        "cafe": ">>>Café<<<.",
    }.items():
        (row,) = ask("SELECT snippet FROM keyword(?)", [text])
        assert marked in row["snippet"]
        assert len(row["snippet"]) < 250


def test_it_says_which_words_matched_nothing(find, ask):
    (row,) = ask("SELECT matched_tokens, dropped_tokens FROM keyword('twelve unicorns')")
    assert [json.loads(value) for value in row.values()] == [["twelve"], ["unicorns"]]


def test_the_prefilter_applies_before_the_limit(shop, ask):
    replies = "WITH r AS (SELECT id, type FROM messages) SELECT id, type FROM r WHERE type = 'assistant';"
    rows = ask("SELECT type FROM keyword('total', ?, 'limit:1') JOIN messages USING (id)", [replies])
    assert rows == [{"type": "assistant"}]
    assert len(ask("SELECT id FROM keyword('total', 'limit:2')")) == 2
    assert ask("SELECT id FROM keyword('total', 'SELECT id FROM messages WHERE 0')") == []


def test_calls_combine_and_take_arguments_from_a_join(shop, ask):
    assert len(ask("SELECT a.id FROM keyword('decimal') a JOIN keyword('tax') b ON a.id = b.id")) == 1
    counts = ask(
        """WITH words(word) AS (VALUES ('heron'), ('ocelot'), ('unicorn'))
        SELECT word, count(k.id) AS hits FROM words LEFT JOIN keyword(word) k GROUP BY word"""
    )
    assert [tuple(row.values()) for row in counts] == [("heron", 2), ("ocelot", 1), ("unicorn", 0)]


def test_a_small_cell_competes_with_a_large_one(home, flex, ask):
    large = Claude()
    for number in range(200):
        large.user(f"filler line number {number} about nothing much")
    large.user("a heron was mentioned once among many many other words of this long line").save(home)
    Codex().user("heron heron, all about the heron").save(home)
    flex("init", "--module", "claude-code", "--no-embed")
    flex("init", "--module", "codex", "--no-embed")
    rows = ask("SELECT host FROM keyword('heron') JOIN messages USING (id) ORDER BY rank DESC")
    assert [row["host"] for row in rows] == ["codex", "claude-code"]
