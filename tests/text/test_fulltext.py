"""A row leaves an index only if it is given the text that it came in with, so these values are a stored format."""

import pytest

from flex.text import fulltext


@pytest.mark.parametrize(
    ("text", "indexed"),
    [
        ("Plain WORDS, snake_case, URLs → café", "Plain WORDS, snake_case, URLs → café"),
        (
            "parseHTTPHeader(utf8Name) parseHTTPHeader",
            "parseHTTPHeader(utf8Name) parseHTTPHeader\nparse HTTP Header\nutf8 Name",
        ),
        ("HTTPServer", "HTTPServer\nHTTP Server"),
        ("aB3xQ9zK", "aB3xQ9zK"),
        ("Base64url", "Base64url"),
        ("Base64url V2Client UTF8X(a.toJSON)", "Base64url V2Client UTF8X(a.toJSON)\nBase64 url\nto JSON"),
        ("连接池在falcon上", " 连 接 池 在 falcon 上 "),
        ("cafe\u0301 ＡＢ", "café AB"),
        ("é" * (1 << 20) + "文", "é" * (1 << 20) + " 文 "),
    ],
    ids=range(9),
)
def test_what_the_index_is_given_for_a_text(text, indexed):
    assert fulltext.indexed(text) == indexed
