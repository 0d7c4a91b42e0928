import pytest
from hypothesis import given
from hypothesis import strategies as st

from flex.text.words import find_forms, root_of


@pytest.mark.parametrize(
    "forms",
    [
        "retry retries retried retrying",
        "parse parses parser parsers parsing",
        "deploy deploys deployed",
        "key keys",
        "map maps mapped mapping",
        "migrate migrating migration migrations",
    ],
)
def test_each_form_of_a_word_finds_the_others(forms):
    for word in forms.split():
        found = [forms[at:].split()[0] for at in find_forms(root_of(word), forms, forms)]
        assert found == forms.split()


def test_a_form_is_found_inside_an_identifier_but_not_inside_another_word():
    text = "bitmap maple readMapFile"
    assert list(find_forms("map", text, text.lower())) == [text.index("Map")]


@given(st.text(min_size=1).map(str.lower))
def test_every_word_starts_with_its_root(word):
    assert root_of(word) and word.startswith(root_of(word))
