import pytest

from tests.folders.folders import ask, build, write

PYTHON = {
    "src/shop/__init__.py": "from .money import *\n",
    "src/shop/money.py": "def fix(value):\n    return round(value)\n",
    "src/shop/text.py": "def fix(value):\n    return value\n\nclass Page:\n    def total(self): ...\n",
    "src/shop/cart.py": """import os
from . import money
from .money import fix as mend

class Base:
    def __init__(self): ...
    def total(self):
        return money.fix(1)
    def show(self):
        return self.total()

class Cart(Base):
    def total(self):
        return mend(super().total())

def pay():
    cart = Cart()
    os.remove("x")
    return cart.show()

def guess(thing):
    return thing.total()
""",
    "tests/check.py": "import shop.text\nfrom shop import fix\n\ndef one():\n    fix(1)\n\n"
    "def two():\n    shop.text.fix(1)\n",
    "loose.py": "def loose():\n    fix(1)\n",
}
SCRIPTS = {
    "lib/money.ts": "export function fix(a: 1): 1;\nexport function fix(a) { return a }\n"
    "export default function tax() {}",
    "lib/index.ts": 'export { fix as mend } from "./money.js";\nexport * from "./index";',
    "text.js": "exports.fix = () => 1;",
    "one.tsx": 'import { mend } from "@/lib";\nexport const One = () => mend(1);',
    "two.ts": 'import * as money from "./lib/money";\nimport levy from "./lib/money";\n'
    "function two() { money.fix(levy()) }",
    "other.js": 'const text = require("./text");\nconst { fix } = require("lodash");\n'
    "function other() { text.fix(); fix() }",
}
GO = {
    "go.mod": "module example.com/shop\n",
    "money/money.go": "package money\ntype Coin struct{}\nfunc Fix() {}\n",
    "money/coin.go": "package money\nfunc (c Coin) one() { Fix() }\nfunc (c Coin) more() { c.one() }\n",
    "main.go": 'package main\nimport "example.com/shop/money"\nfunc Fix() {}\n'
    "func two() { money.Fix() }\nfunc other() { Fix() }",
}
RUST = {
    "src/lib.rs": "mod money;\nfn fix() {}\nfn other() { fix() }\nfn two() { money::fix() }\n",
    "src/money/mod.rs": "pub fn fix() {}\n",
    "src/cart.rs": "use crate::money::fix;\nstruct Cart;\nimpl Cart {\n fn one() { fix() }\n"
    " fn more() { Self::one() }\n}",
}
VAULT = {
    "Home.md": "[[Work/Plan#Goals|plan]] ![[Recipe]] [[the big idea]] [[Someday]] ![[pic.png]] ![[lost.png]] #home",
    "Work/Plan.md": "---\naliases: [The Big Idea]\ntags: [work/q1]\ncreated: 2026-01-02\n---\n"
    "owner:: Ada #urgent [[Log]]",
    "Work/Log.md": "[[plan]] [[someday]] [back](../Home.md)",
    "Food/Log.md": "[[Soup]] [[Recipe]]",
    "Food/Recipe.md": "[[Log]] [[Soup]]",
    "Food/Soup.md": "[[#Top]]",
    "Alone.md": "[[Alone]]",
    "pic.png": b"\x89PNG",
    "tool.py": "def run(): pass",
}


def callers(symbol):
    return sorted(ask(f"@callers {symbol}", "caller", "resolution_state", "candidate_count"))


def test_python_calls_resolve_through_imports_and_classes_or_say_that_they_are_ambiguous(home):
    build(write(home, PYTHON))
    resolved, ambiguous = ("resolved", 1), ("ambiguous", 2)

    assert callers("money.py#fix") == [("loose", *ambiguous), ("one", *resolved), *[("total", *resolved)] * 2]
    assert callers("text.py#fix") == [("loose", *ambiguous), ("two", *resolved)]
    assert callers("Base.total") == [("guess", "ambiguous", 3), ("show", *resolved), ("total", *resolved)]
    assert callers("Cart.total") == [("guess", "ambiguous", 3), ("show", *ambiguous)]
    assert callers("os.remove") == [("pay", "external", 0)]
    assert callers("nothing") == []
    assert ask("@callees pay", "callee", "callee_file", "resolution_state") == [
        ("Cart", "src/shop/cart.py", "resolved"),
        ("show", "src/shop/cart.py", "resolved"),
        ("remove", None, "external"),
    ]
    assert ask("@impact symbol=Base.total", "affected", "depth", "resolution_state") == [
        ("show", 1, "resolved"),
        ("total", 1, "resolved"),
        ("pay", 2, "resolved"),
        ("guess", 1, "ambiguous"),
    ]
    assert ask("@imports shop.text", "direction", "source_id") == [("imported_by", "tests/check.py")]
    assert ask("@imports check.py", "imported_file") == ["src/shop/text.py", "src/shop/money.py"]
    (base,) = ask("SELECT def_id FROM _symbols WHERE name = 'Base'")
    assert ask(f"@subtree {base}", "section_title", "container_id") == [
        (n, base) for n in ("__init__", "total", "show")
    ]


@pytest.mark.parametrize(
    ("files", "symbol", "affected"),
    [
        (SCRIPTS, "money.ts#fix", ["One", "two"]),
        (SCRIPTS, "tax", ["two"]),
        (SCRIPTS, "text.js#fix", ["other"]),
        (GO, "money.go#Fix", ["more", "one", "two"]),
        (RUST, "mod.rs#fix", ["more", "one", "two"]),
    ],
)
def test_other_languages_resolve_by_their_own_rules(home, files, symbol, affected):
    build(write(home, files))

    assert sorted(ask(f"@impact {symbol}", "affected", "resolution_state")) == [(each, "resolved") for each in affected]


def test_a_vault_has_its_links_tags_and_fields(home):
    build(write(home, VAULT), obsidian=True)
    targets = "SELECT DISTINCT to_path FROM _edges_wikilink WHERE from_path = '{}' ORDER BY 1"

    assert ask(targets.format("Home.md")) == ["Food/Recipe.md", "Work/Plan.md"]
    assert ask(targets.format("Work/Plan.md")) == ["Work/Log.md"]
    assert ask("SELECT to_path, heading FROM links WHERE target IN ('pic.png', 'Work/Plan') ORDER BY 1") == [
        ("Work/Plan.md", "Goals"),
        ("pic.png", None),
    ]
    assert ask("SELECT folder, tags, aliases, note_created FROM notes WHERE title = 'Plan'") == [
        ("Work", "work/q1,urgent", "The Big Idea", "2026-01-02")
    ]
    assert ask("SELECT field_value FROM _fields_inline WHERE field_key = 'owner'") == ["Ada #urgent [[Log]]"]
    assert ask("SELECT field_value FROM _fields_frontmatter WHERE field_key = 'tags'") == ["work/q1"]
    assert ask("SELECT name FROM _symbols") == ["run"]
    assert ask("@hubs limit=2", "source_id", "backlinks") == [("Food/Recipe.md", 2), ("Work/Plan.md", 2)]
    assert ask("@orphans", "source_id") == ["Alone.md"]
    assert ask("@ghost-notes", "raw_target", "mentions") == [("Someday", 2)]
    assert ask("@communities", "label", "size") == [("Recipe", 3), ("Home", 3)]
    assert ask("@bridges", "title") == ["Recipe", "Home"]

    write(home, {"Someday.md": "Now it is here.", "Work/Plan.md": "No alias now."})
    assert ask("@ghost-notes", "raw_target") == ["the big idea"]

    write(home, {"Alone.md": "[[Über]] [[über]] [[a/Über]] [the soup][s]\n\n[s]: Food/Soup.md"})
    assert ask("@ghost-notes", "raw_target") == ["a/Über", "the big idea", "Über"]
    assert ask(targets.format("Alone.md")) == ["Food/Soup.md"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "a.py",
            "def fix(): ...\ndef sure(a: dict[int, fix, int] = fix):\n    b = fix()\n"
            "def given(\n    a=(1, 2),\n    fix=None,\n):\n    fix()\n"
            "def bound(all):\n    for fix in all:\n        fix()\n",
        ),
        (
            "a.ts",
            "function fix() {}\n// sure(fix)\nfunction sure(a = fix) { fix() }\n"
            "const given = ({ a, fix }: Props) => fix();\nfunction bound() {\n  const [a, fix] = use();\n  fix();\n}",
        ),
        (
            "a.go",
            "package a\nfunc fix() {}\nfunc sure() { fix := fix() }\nfunc (c C) given(a int, fix func()) { fix() }\n"
            "func bound() {\n\tfix, err := get()\n\tfix()\n}",
        ),
        (
            "a.rs",
            "fn fix() {}\nfn sure() { let fix = fix(); }\nfn given<F>(mut fix: F) { fix() }\n"
            "fn bound() {\n    let fix = || 1;\n    fix();\n}",
        ),
    ],
)
def test_a_variable_that_hides_a_function_is_not_taken_for_it(home, name, text):
    build(write(home, {name: text}))

    assert callers("fix") == [("bound", "name_only", 1), ("given", "name_only", 1), ("sure", "resolved", 1)]


def test_a_built_in_is_no_guess_and_a_name_as_callers_write_it_gives_its_definition(home):
    code = "pub use a::fix as mend;\nmod a;\nimpl S for T { type Ok = (); }\nfn one() { Ok(crate::mend()) }"
    build(write(home, {"src/lib.rs": code, "src/a.rs": "pub fn fix() {}"}))

    assert ask("@callees one", "callee", "resolution_state") == [("fix", "resolved"), ("Ok", "external")]
    assert ask("@callers crate::mend", "candidate_file", "resolution_state") == [("src/a.rs", "resolved")]


def test_imports_follow_tsconfig(home):
    config = """{ // Shared.
      "compilerOptions": {"baseUrl": "libs", "paths": {"@acme/cash": ["money/src/index.ts"], "$*": ["no/*", "./*"],}},
    }"""
    files = {
        "web/tsconfig.base.json": config,
        "web/app/tsconfig.json": "{ broken",
        "web/libs/money/src/index.ts": "export function fix() {}",
        "web/libs/tax.ts": "export function tax() {}",
        "web/app/a.ts": 'import {fix} from "@acme/cash";\nimport "$tax.js";\nimport "tax";\nimport "react";\nfix();',
    }
    build(write(home, files))

    assert ask("@imports a.ts", "imported_file") == ["web/libs/money/src/index.ts", *["web/libs/tax.ts"] * 2, None]
    assert callers("fix") == [("(module)", "resolved", 1)]


def test_every_preset_takes_the_same_spellings_of_a_symbol_or_file(home, flex):
    root = build(write(home, PYTHON)).roots[0]

    for spelling in ("shop.text.fix", "text.fix", "shop.text#fix", f"{root}/src/shop/text.py#fix"):
        assert callers(spelling) == callers("text.py#fix") != []
    for spelling in ("Page", "text.py#Page", "shop.text.Page"):
        assert ask(f"@subtree {spelling}", "section_title") == ["total"]
    for spelling in ("src/shop/text.py", "./src/shop/text.py", "text.py", f"{root}/src/shop/text.py"):
        assert ask(f"@subtree {spelling}", "section_title") == ["fix", "Page", "total"]
    assert "no chunk, symbol or file" in flex("search", "--cell", "shop", "@subtree Pgae").stderr
