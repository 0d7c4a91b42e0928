import ast
import sysconfig
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flex.folders.parse.document import read_document
from flex.folders.parse.outline import outline

TSX = """import Base, { a as b } from "./base";
/** Shows a cart. */
export default class Cart<T> extends Base<T> {
  @watch()
  total(): number {
    return this.items?.sum();
  }
  clear = () => new Store();
}
export const Row = memo(() => <Price.Tag><div /></Price.Tag>);
interface Item { price(): number }
export type Id = string;
"""
GO = """package cart
import money "example.com/shop/money"
// Cart holds items.
type Cart struct{}
func (c *Cart) Total() int {
\treturn money.Round(c.sum())
}
"""
RUST = """use crate::money::{self, round as r};
#[derive(Debug)]
struct Cart;
impl<T> Total for Cart<T> {
    fn total(&self) { assert!(r(1)); Self::sum() }
}
"""
JS = """const { round: r } = require("./money");
Cart.prototype.total = function () { return r(1); };
exports.make = () => <Cart />;
"""


def read(path, text, **options):
    return read_document(path, text, text, **options)


@pytest.mark.parametrize(
    ("path", "text", "definitions", "calls", "imports"),
    [
        (
            "cart.tsx",
            TSX,
            "class Cart 3-9, method Cart.total 4-7, method Cart.clear 8-8, variable Row 10-10, interface Item 11-11,"
            " method Item.price 11-11, type Id 12-12",
            {"watch", "this.items.sum", "Store", "memo", "Price.Tag"},
            {("./base", "default", "Base"), ("./base", "a", "b"), ("", "Cart", "default")},
        ),
        (
            "cart.go",
            GO,
            "struct Cart 4-4, method Cart.Total 5-7",
            {"money.Round", "c.sum"},
            {("example.com/shop/money", None, "money")},
        ),
        (
            "cart.rs",
            RUST,
            "struct Cart 2-3, impl Cart 4-6, method Cart.total 5-5",
            {"assert", "r", "Self.sum"},
            {("crate", "money", None), ("crate::money", "round", "r")},
        ),
        (
            "cart.jsx",
            JS,
            "method Cart.total 2-2, function make 3-3",
            {"require", "r", "Cart"},
            {("./money", "round", "r")},
        ),
    ],
)
def test_each_language_gives_its_definitions_calls_and_imports(path, text, definitions, calls, imports):
    code = read(path, text)

    found = [piece.definition for piece in code.pieces if piece.definition]
    assert ", ".join(f"{each.kind} {each.qualified} {each.start_line}-{each.end_line}" for each in found) == definitions
    assert {f"{call.receiver}.{call.name}".lstrip(".") for call in code.calls} == calls
    assert {each[:3] for each in code.imports} == imports
    assert set(text.split("\n")[:-1]) == {line for piece in code.pieces for line in piece.text.split("\n")}


@pytest.mark.parametrize("name", ["argparse.py", "typing.py", "asyncio/tasks.py"])
def test_python_agrees_with_ast_and_each_line_is_stored_once(name):
    text = (Path(sysconfig.get_path("stdlib")) / name).read_text()
    nodes = [
        n for n in ast.walk(ast.parse(text)) if isinstance(n, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
    ]

    pieces = read(name, text).pieces

    assert {(each.title, each.start_line, each.end_line) for each in pieces if each.definition} == {
        (node.name, min(each.lineno for each in (node, *node.decorator_list)), node.end_lineno) for node in nodes
    }
    stored = [line for piece in pieces for line in piece.text.split("\n")]
    assert sorted(filter(str.strip, stored)) == sorted(filter(str.strip, text.split("\n")))


@pytest.mark.parametrize(
    ("language", "text"),
    [
        (
            "py",
            "class A:\n    def one(self):\n        f(1, [\n\n    def two(self):\n        g()\n\n"
            "def three():\n    pass\n",
        ),
        ("js", "class A {\n  one() {}\n  two() {\n    g();\n\n// Third.\nfunction three() {}\n"),
        ("ts", "class A {\n  one(a,\n      b) {\n    f();\n\n  two(): void {\n    g();\n  }\n}\nfunction three() {}"),
        ("ts", "class A {\n  one() {\n    if (x) { f(1, [\n  }\n  two() {\n    g();\n  }\n}\nfunction three() {}\n"),
    ],
)
def test_an_unclosed_bracket_does_not_swallow_what_follows(language, text):
    found = outline(text, language)

    assert found.has_errors
    assert [each.qualified for each in found.definitions] == ["A", "A.one", "A.two", "three"]


def test_a_semicolon_that_opens_a_later_line_does_not_lengthen_a_function():
    (found,) = outline("export const f = () => {\n}\n\n;(f as any).g = 1\n", "ts").definitions

    assert (found.start_line, found.end_line) == (1, 2)


def test_a_note_is_cut_at_its_headings_and_not_inside_code():
    text = (
        "---\ntitle: Plan\n---\nIntro\n\n# Goals\n```sh\n# no heading [[No]] #no\n```\n\nRisks\n-----\nFew.\n# Long\n"
    )
    note = read("a/plan.md", text + ("word " * 99 + "\n\n") * 12)

    assert [(each.kind, each.title, each.start_line, each.end_line, each.parent) for each in note.pieces] == [
        ("frontmatter", None, 1, 3, None),
        ("preamble", None, 4, 4, None),
        ("section", "Goals", 6, 9, None),
        ("section", "Risks", 11, 13, 2),
        ("section", "Long", 14, 29, None),
        ("section", "Long", 31, 37, None),
    ]
    assert note.pieces[3].text == "Plan > Goals\nRisks\n-----\nFew."
    assert not note.links
    assert not note.fields


@pytest.mark.parametrize(
    ("header", "problem"),
    [
        ("---\ntags: [a/b, c]\naliases:\n  - X\n  - Y\n---", None),
        ("---\ntags: '#a/b #c'\naliases: X, Y\n---", None),
        ("---\nTags:\n\t- #a/b\n\t- c\nalias: [X, Y]\n...", None),
        ('+++\ntags = ["a/b", "c"]\naliases = ["X", "Y"]\n+++', None),
        ("---\ntitle: Plan: two\ntags: a/b, c\naliases: [X, Y]\n---", "front matter is not valid"),
    ],
)
def test_front_matter_gives_its_tags_and_aliases_in_any_spelling(header, problem):
    note = read("a.md", f"{header}\nText")

    assert [each[:2] for each in note.fields] == [("tag", "a/b"), ("tag", "c"), ("alias", "X"), ("alias", "Y")]
    assert note.problem == problem


def test_tags_fields_and_links_are_read_as_obsidian_reads_them():
    lines = [
        "#todo and #área/sub-1, not #123, a#b, `#code [[No]]`, [[A#Part|shown]] or https://x.org/#frag",
        "- **Due date**:: 2026-01-02",
        "I rate it [rating:: 5] (with:: [[B]])",
        "| ![[pic.png\\|100]] | [text](sub/C%20D.md#Top) | [site](https://x.org/a.md) | [[#Here]] |",
        "std::vector",
    ]
    note = read("a.md", "\n".join(lines))

    assert [each[:2] for each in note.fields] == [
        ("tag", "todo"),
        ("tag", "área/sub-1"),
        ("Due date", "2026-01-02"),
        ("rating", "5"),
        ("with", "[[B]]"),
    ]
    assert [each[:3] for each in note.links] == [
        ("A", "Part", "link"),
        ("B", None, "link"),
        ("pic.png", None, "embed"),
        ("", "Here", "link"),
        ("sub/C D.md", "Top", "markdown"),
    ]
    assert read("a.md", "mood::good", is_vault=True).fields[0][:2] == ("mood", "good")


def test_anchors_in_front_matter_cannot_multiply_without_end():
    levels = [f"k{n + 1}: &k{n + 1} [{', '.join([f'*k{n}'] * 9)}]" for n in range(12)]
    assert len(read("a.md", "\n".join(["---", "k0: &k0 [x]", *levels, "---"])).front_matter) < 10_000


WORDS = ["---\n", "# ", "\n", "\n", "  ", "a", "a: ", "[[", "]]", "```", "::", "def f(", "class A", "):", "{", "}", "é"]
WORDS += ["fn g(", "func ", "import ", "use ", "() => ", '"', "/*", "&a ", "*a", "? ", "- ", "!!set ", "\x0c", "\u2028"]


@settings(max_examples=150)
@given(st.lists(st.sampled_from(WORDS), max_size=40).map("".join))
def test_any_text_is_read_into_pieces_that_lie_within_it(text):
    for ending in ("md", "py", "tsx", "go", "rs", "txt"):
        for header in ("", "---\nk: ") if ending == "md" else ("",):
            pieces = read(f"a.{ending}", header + text).pieces
            assert all(1 <= each.start_line <= each.end_line <= (header + text).count("\n") + 1 for each in pieces)
            assert set((header + text).split()) <= {word for each in pieces for word in each.text.split()}
