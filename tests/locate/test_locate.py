import json
import os

import pytest

from flex.locate import order, ranking
from flex.locate.index import Index
from tests.locate.shop import FILES, HIDDEN, locator, places
from tests.support import ScratchHome


def test_a_first_call_in_a_repository_answers_and_writes_nothing_there(home, flex, shop):
    before = shop.snapshot()

    cited = flex("locate", "where", "is tax rounded?", cwd=shop / "web")
    told = flex("locate", "Cart.total", "--repo", shop.path, "--format", "prose")

    assert (cited.stdout.split("\n")[0], cited.stderr) == ("shop/cart.py:21-23", "")
    assert told.stdout.startswith("Cart.total is defined at shop/cart.py:12-13\n    def total(self):\n")
    assert flex.json("locate", "Cart.total", cwd=shop.path) == {
        "root": str(shop.path),
        "results": [
            {
                "path": "shop/cart.py",
                "start_line": 12,
                "end_line": 13,
                "symbol": "Cart.total",
                "precision": "symbol",
                "snippet": "    def total(self):\n        return round_tax(sum(self.prices))",
            }
        ],
        "answered_by": "symbol",
        "ambiguous": False,
        "complete": True,
        "turns_used": 0,
        "warnings": [],
    }
    assert shop.snapshot() == before
    (index,) = (home / ".flex/cache").iterdir()
    assert index.stat().st_mode & 0o777 == 0o600
    assert not any(word.lower().encode() in index.read_bytes() for word in HIDDEN)


def test_a_query_that_names_its_answer_gets_just_that(locate, shop):
    for query, place, precision in [
        ("shop/cart.py", "shop/cart.py:1-23", "file"),
        ("./shop\\cart.py", "shop/cart.py:1-23", "file"),
        (str(shop / "shop/cart.py"), "shop/cart.py:1-23", "file"),
        ("retry.ts", "web/retry.ts:1-5", "file"),
        ("shop/cart.py#Cart.total", "shop/cart.py:12-13", "symbol"),
        ("shop/cart.py#total", "shop/cart.py:12-13", "symbol"),
        ("shop/cart.py::Cart::total", "shop/cart.py:12-13", "symbol"),
        ("order.py#total", "shop/order.py:11-12", "symbol"),
        ("shop/cart.py:16", "shop/cart.py:15-16", "symbol"),
        ("shop/cart.py#L1-L2", "shop/cart.py:1-2", "lines"),
        ("README.md#getting-started", "README.md:3-9", "section"),
        ("Cart", "shop/cart.py:9-16", "symbol"),
        ("round_tax(amount, 2)", "shop/cart.py:21-23", "symbol"),
        ("round_tax()", "shop/cart.py:21-23", "symbol"),
        ("shop.order.Order.total", "shop/order.py:11-12", "symbol"),
        ("where is `withBackoff` defined?", "web/retry.ts:3-5", "symbol"),
        ("TAX_RATES", "shop/cart.py:4-6", "lines"),
        ("refundPayment", "Billing.java:4-8", "lines"),
        ('"the order has no lines"', "shop/order.py:11-12", "symbol"),
    ]:
        answer = locate(query)
        assert (places(answer), answer["results"][0]["precision"]) == ([place], precision), query
        assert (answer["answered_by"] != "index", answer["warnings"]) == (True, []), query


def test_an_ambiguous_name_lists_its_candidates(locate):
    answer = locate("total")

    assert [each["symbol"] for each in answer["results"]] == ["Cart.total", "Order.total"]
    assert answer["ambiguous"]
    assert answer["warnings"] == ["total is ambiguous: 2 candidates; name one as PATH#SYMBOL"]


def test_a_helper_is_found_by_what_its_caller_says(locate, shop):
    helper = "def {}(parcel):\n    return parcel.weight\n\n\n"
    caller = 'def postage(parcel):\n    """What shipping costs."""\n    return _tariff(parcel)\n'
    shop.write("post.py", helper.format("_other") + helper.format("_tariff") + caller)

    found = [each["symbol"] for each in locate("shipping costs of a parcel")["results"]]

    assert found[:3] == ["postage", "_tariff", "_other"]


def test_odd_names_and_stray_bytes_hide_no_definition(locate, shop):
    shop.write("C# notes/a#1.py", "def first(): ...\n\n\ndef twice(): ...\ndef twice(): ...\n")
    shop.write("wire.py", 'def split_frames(data):\n    return data.split("\0")\n')

    assert places(locate("C# notes/a#1.py#first")) == places(locate("C# notes/a#1.py:1")) == ["C# notes/a#1.py:1-1"]
    assert places(locate("split_frames")) == ["wire.py:1-2"]
    assert locate("twice")["warnings"] == ["twice is ambiguous: 2 candidates; name one as PATH:LINE"]


def test_questions_reach_code_that_says_it_in_other_words(locate):
    for question, symbol in [
        ("where are stale things removed from the cart?", "Cart.drop_expired"),
        ("how do we try again when a call fails", "withBackoff"),
        ("refunds", "refundPayment"),
        ("tax rounding", "round_tax"),
        ("which test covers tax rounding?", "test_tax_is_rounded"),
    ]:
        assert locate(question)["results"][0]["symbol"] == symbol, question


def test_a_method_is_found_by_what_its_class_says_it_is_for(locate, shop):
    for name, purpose in [("a", "Talks to the printer."), ("b", "Talks to the scanner.")]:
        shop.write(f"{name}.py", f'class Device:\n    """{purpose}"""\n\n    def reboot(self):\n        pass\n')

    assert places(locate("reboot the printer"))[0] == "a.py:4-5"
    assert places(locate("reboot the scanner"))[0] == "b.py:4-5"


def test_code_that_decides_ranks_above_a_wrapper_with_the_same_words(locate, shop):
    shop.write("a.py", "def ship(parcel, weight, zone):\n    return post(parcel)\n")
    shop.write("b.py", "def ship(parcel):\n    if weight > zone:\n        return post(parcel)\n")

    assert places(locate("how is a parcel shipped?"))[:2] == ["b.py:1-3", "a.py:1-2"]


def test_what_is_not_there_or_not_to_be_read_is_an_empty_answer_that_says_why(locate, shop):
    for query, why in [
        ("shop/cart.py#Cart.totl", "did you mean Cart.total?"),
        ("shop/cart.py:900", "it has lines 1-23"),
        ("Order.drop_expired", "did you mean Cart.drop_expired?"),
        ("CartOfOrders", "no definition"),
        ("shop/basket.py#Cart", "no such file"),
        ("basket.py", "no such file"),
        (".env", "credentials"),
        ("build/cart.py#round_tax", "ignored by git"),
        ("linked.py", "link out of the folder"),
        ("up/outside.py", "link out of the folder"),
        ("../outside.py", "outside the repository"),
        (f"{shop.path.parent}/outside.py#round_tax", "outside the repository"),
    ]:
        answer = locate(query)
        assert (answer["results"], why in answer["warnings"][0]) == ([], True), (query, answer)
    for query in (*HIDDEN, " ".join(HIDDEN), "?!", "NEAR(\" * '", "\udcff"):
        assert locate(query)["results"] == [], query
    assert locate("SIGNING")["results"][0]["start_line"] == 1


def test_citations_follow_the_files(locate, shop):
    assert places(locate("tax rounding"))[0] == "shop/cart.py:21-23"

    shop.write("shop/tax.py", "\n\n" + FILES["shop/cart.py"])
    (shop / "shop/cart.py").unlink()
    assert places(locate("tax rounding"))[0] == places(locate("round_tax"))[0] == "shop/tax.py:23-25"

    shop.write(".gitignore", "shop/\nbuild/\ntests/\n")
    assert places(locate("tax rounding")) == []


def test_a_file_that_changes_during_the_search_is_dropped_with_a_warning(locate, shop, monkeypatch):
    rank = ranking.rank

    def rank_then_edit(*arguments):
        shop.write("shop/cart.py", "\n" + FILES["shop/cart.py"])
        return rank(*arguments)

    monkeypatch.setattr(ranking, "rank", rank_then_edit)
    answer = locate("tax rounding")

    assert places(answer) == ["tests/test_cart.py:1-2"]
    assert "stale citation of shop/cart.py" in answer["warnings"][0]
    assert places(locate("tax rounding"))[0] == "shop/cart.py:22-24"


def test_an_empty_answer_exits_6_only_if_the_budget_ran_out(home, flex, shop, locate):
    assert flex("locate", "flux capacitor", cwd=shop.path).stdout == ""

    home.write(".flex/config.toml", "[locate]\nscan_seconds = 0\n")
    stopped = flex("locate", "flux capacitor", "--json", cwd=shop.path, code=6)

    assert (json.loads(stopped.stdout)["complete"], "budget" in stopped.stderr) == (False, True)
    assert locate("shop/cart.py#total")["complete"]


def test_a_scan_that_was_cut_short_starts_with_the_likeliest_files_and_carries_on(locate, monkeypatch):
    read = Index._read

    def read_one(index, path):
        index.budget.deadline = 0
        return read(index, path)

    monkeypatch.setattr(Index, "_read", read_one)
    first = locate("retry after a failure")
    assert (places(first), first["complete"]) == (["web/retry.ts:3-5"], False)
    assert "1 of 7 files are indexed" in first["warnings"][0]
    assert "2 of 7" in locate("flux capacitor", code=6)["warnings"][0]

    monkeypatch.setattr(order, "SKIMMED_ABOVE", 500)
    assert locate("half a cent")["results"][0]["symbol"] == "round_tax"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_lines_are_counted_as_an_editor_does_however_the_file_was_saved(locate, shop, encoding):
    shop.write("café menu.py", "# \f\r\n\r\ndef prix_réduit():\r\n    return '€'\r\n".encode(encoding))

    for query in ("prix_réduit", "le prix reduit", "café menu.py#prix_réduit"):
        answer = locate(query)
        assert places(answer) == ["café menu.py:3-4"], query
        assert answer["results"][0]["snippet"] == "def prix_réduit():\n    return '€'"


def test_a_file_in_another_encoding_is_named_each_time(locate, shop):
    shop.write("menu.py", "def prix_réduit():\n    return '€'\n".encode("cp1252"))

    for query in ("prix_réduit", "le prix reduit", "le prix reduit"):
        assert "menu.py; save it as UTF-8" in str(locate(query)), query


def test_a_damaged_or_unwritable_cache_costs_only_time(home, locate, monkeypatch):
    right = locate("tax rounding")
    (index,) = (home / ".flex/cache").iterdir()

    index.write_bytes(b"not a database" * 1000)
    assert locate("tax rounding") == locate("tax rounding") == right
    assert index.read_bytes().startswith(b"SQLite")

    monkeypatch.setenv("FLEX_HOME", str(index / "under a file"))
    assert locate("tax rounding") == right


def test_an_index_that_lay_unused_is_cleared_away(home, locate, capsys, tmp_path):
    locate("tax rounding")
    (old,) = (home / ".flex/cache").iterdir()
    os.utime(old, (0, 0))

    assert locator(capsys, ScratchHome(tmp_path / "empty").path)("tax rounding")["results"] == []
    assert not old.exists()


def test_bad_usage_and_folders_that_are_no_project_are_refused(home, flex, shop):
    home.write(".ssh/config", "Host example\n")

    assert "empty" in flex("locate", " ", cwd=shop.path, code=2).stderr
    assert "not a folder" in flex("locate", "Cart", "--repo", shop / "README.md", code=1).stderr
    assert "--repo" in flex("locate", "Cart", cwd=home.path, code=1).stderr
    assert "credentials" in flex("locate", "Host", "--repo", "~/.ssh", code=1).stderr


def test_go_rust_and_minified_code(locate, shop):
    shop.write("pool.go", "package db\n\ntype Pool struct{}\n\nfunc (p *Pool) Drain() {\n}\n")
    shop.write("src/lib.rs", "pub struct Ring;\n\nimpl Ring {\n    pub fn drain(&self) {}\n}\n")
    shop.write("bundle.js", "".join(f"function drain{number}(){{return pool}};" for number in range(5000)))

    assert places(locate("Pool.Drain")) == ["pool.go:5-6"]
    assert places(locate("Ring")) == ["src/lib.rs:1-1"]
    assert places(locate("Ring::drain")) == ["src/lib.rs:4-4"]
    assert places(locate("where is the pool drained?"))[0] == "pool.go:5-6"
