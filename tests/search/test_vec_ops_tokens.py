import pytest
from hypothesis import given
from hypothesis import strategies as st

from flex.base.errors import FlexError
from flex.search.vec_ops.tokens import Request, parse


def read(text):
    """What differs from a request with no tokens."""
    return {name: value for name, value in vars(parse(text)).items() if value != getattr(Request(), name)}


@pytest.mark.parametrize(
    "words",
    [
        "most recent changes",
        "a diverse team",
        "diverse teams win",
        "radioactive decay rates",
        "first line\nsecond  line",
        "error: no such file, line:12 tool:Bash",
        "https://example.com/a?like:b",
        "std::from::to",
        "limit::max is wrong",
        "Subject line From: Ann To: Bob",
        "it's the user's own",
        '"quoted" and more',
        "why is there a delay",
        "rate limit: exceeded",
        "the most recent: a pool of workers",
        "登录失败 の 原因",
    ],
)
def test_the_users_words_are_never_rewritten(words):
    assert read(words) == read(f"similar:{words}") == {"similar": words}
    assert read(f"pool:3 similar:{words} diverse") == {"similar": words, "pool": 3, "diverse": True}


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("similar:auth decay", {"similar": "auth", "half_life": 30}),
        ("similar:auth decay diverse pool:5", {"similar": "auth", "half_life": 30, "diverse": True, "pool": 5}),
        ("auth bugs diverse decay:0.5", {"similar": "auth bugs", "diverse": True, "half_life": 0.5}),
        ("similar:auth decay:0", {"similar": "auth"}),
        ("similar:diverse", {"similar": "diverse"}),
        ("similar: auth  suppress: tests", {"similar": "auth", "suppress": ["tests"]}),
        (
            "similar:a suppress:\"b pool:1\" suppress:'c''s diverse'",
            {"similar": "a", "suppress": ["b pool:1", "c's diverse"]},
        ),
        ('similar:"a" recent', {"similar": "a", "half_life": 30}),
        ('similar:"a" limit: 5', {"similar": "a", "pool": 5}),
        ("recent similar:a", {"similar": "a", "half_life": 30}),
        ("like:x,y unlike:b recent:7 limit:9", {"centroid": ["x", "y"], "suppress": ["b"], "half_life": 7, "pool": 9}),
        ("centroid:a.py:0:1f, b centroid:c", {"centroid": ["a.py:0:1f", "b", "c"]}),
        ('centroid:"my notes.md:0:1f,b"', {"centroid": ["my notes.md:0:1f", "b"]}),
        ("to:clean design from:quick hack", {"start": "quick hack", "end": "clean design"}),
    ],
)
def test_tokens(text, wanted):
    assert read(text) == wanted


@given(
    st.permutations(["similar:a b", "suppress:c d", "diverse", "decay:7", "centroid:x,y", "from:e", "to:f", "pool:9"])
)
def test_order_does_not_matter(tokens):
    wanted = {"similar": "a b", "suppress": ["c d"], "centroid": ["x", "y"], "start": "e", "end": "f"}
    assert read(" ".join(tokens)) == {**wanted, "diverse": True, "half_life": 7, "pool": 9}


@given(st.text().filter(str.strip), st.sampled_from("'\""))
def test_any_text_can_be_quoted(text, mark):
    quoted = mark + text.replace(mark, mark * 2) + mark
    assert read(f"similar:{quoted} suppress:{quoted} diverse") == {"similar": text, "suppress": [text], "diverse": True}


@given(
    st.lists(st.sampled_from([*"\"', :a1\n", "similar:", "centroid:", "decay", "diverse", "pool:", "to:", "recent"]))
)
def test_any_mix_is_read_or_explained(pieces):
    try:
        request = parse("".join(pieces))
    except FlexError as error:
        assert "vec_ops()" in error.message and error.hint
    else:
        assert request.similar or request.centroid


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("simlar:auth", "did you mean similar:auth"),
        ("Similar:auth", "did you mean similar:auth"),
        ("similar:auth supress:tests", "did you mean suppress:tests"),
        ("similar:auth decya:7", "did you mean decay:7"),
        ("similar:auth pol:7", "did you mean pool:7"),
        ("similar:auth pool:3 divers", "did you mean diverse"),
        ('similar:"auth" diverce', "did you mean diverse"),
        ("form:a to:b", "did you mean from:a"),
        ("similar:auth pool:3 more words", "does not know the token 'more'"),
        ("similar:auth decay:soon", "number of days"),
        ("similar:auth decay:-1", "number of days"),
        ("similar:auth pool:0", "whole number"),
        ("similar:auth diverse:3", "takes no value"),
        ("similar:a similar:b", "twice"),
        ("similar: pool:3", "no text"),
        ("centroid: pool:3", "no ids"),
        ("from:a", "together"),
        ("from:a to:a", "no direction"),
        ('similar:auth supress:"a b"', "did you mean suppress:?"),
        ("suppress:a diverse", "nothing to search for"),
        ("", "nothing to search for"),
    ],
)
def test_a_mistake_is_explained(text, said):
    with pytest.raises(FlexError) as refused:
        parse(text)
    assert said in str(refused.value)


@pytest.mark.parametrize(
    ("words", "token"),
    [
        ("scuba divers", "diverse"),
        ("the most recent", "decay"),
        ("auth supress: tests", "suppress:tests"),
        ("auth pool=5", "pool:5"),
        ("auth decay 7", "decay:7"),
        ("auth limit: 5", "pool:5"),
        ("things like: cats", "centroid:cats"),
    ],
)
def test_what_may_be_meant_as_a_token_is_kept_and_pointed_out(words, token):
    request = parse(f"similar:{words}")
    assert request.similar == words and request.doubts[0].endswith(token)


def test_a_long_run_of_flags_is_read_in_one_pass():
    assert parse("recent " * 100_000 + "similar:herons").similar == "herons"
