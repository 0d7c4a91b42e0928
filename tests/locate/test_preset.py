from concurrent.futures import ThreadPoolExecutor

import pytest

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.query import engine
from flex.query.caller import Caller
from flex.serve.gateway import may_need_vectors
from tests.loopback import Loopback
from tests.serve.mcp_client import Server, handshake, write_session


def symbols(cwd, host=None, query="@locate total"):
    return [(row["path"], row["symbol"]) for row in engine.ask(Home(), query, caller=Caller(host, str(cwd))).rows]


def test_the_tool_locates_in_its_own_project_with_no_cell_and_no_endpoint(shop):
    with Loopback(lambda _: "") as endpoint:
        env = {"FLEX_ENDPOINT_BASE_URL": endpoint.url, "FLEX_ENDPOINT_MODEL": "small"}
        with Server(env=env, cwd=shop / "web") as server:
            server.request("initialize", handshake())
            server.notify("notifications/initialized")

            assert "@locate" in server.request("tools/list")["result"]["tools"][0]["description"]
            (row,) = server.rows("@locate where is tax rounded? limit=1")
            assert (row["path"], row["start_line"], row["end_line"]) == ("shop/cart.py", 21, 23)
            assert server.rows("@locate", params={"query": "../outside.py"}) == []
            elsewhere = server.start_call("@locate round_tax", params={"repo": str(shop.path.parent)})
            assert "no parameter 'repo'" in server.failure(elsewhere)
    assert endpoint.requests == []


def test_calls_side_by_side_agree_and_are_kept_from_the_service(shop):
    for number in range(40):
        shop.write(f"more/part{number}.py", f"def part{number}(order):\n    return order.tax\n" * 20)
    query = "@locate where is tax rounded?"

    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda _: symbols(shop.path, query=query), range(6)))

    assert answers == [symbols(shop.path, query=query)] * 6
    assert not may_need_vectors(query, Home())


def test_a_home_folder_or_one_above_it_is_no_project(home, tmp_path):
    home.write(".git/HEAD", "")
    home.write("plain/sums.py", "def total(): ...\n")
    home.write("other/sums.py", "def total(): ...\n")

    for folder in (home.path, tmp_path, "/"):
        with pytest.raises(FlexError, match="is not a project"):
            symbols(folder)
    assert symbols(home / "plain") == [("sums.py", "total")]


def test_a_hosts_project_limits_hold(home, shop):
    whole = [("shop/cart.py", "Cart.total"), ("shop/order.py", "Order.total")]
    home.write(".flex/config.toml", '[hosts.codex]\nprojects = ["blog"]\n[hosts.cursor]\nprojects = ["shop"]\n')
    with pytest.raises(FlexError, match="does not let this agent"):
        symbols(shop.path, "codex")
    assert symbols(shop / "web", "cursor") == symbols(shop.path, "gemini") == whole

    home.write(".flex/config.toml", f'[hosts.codex]\nprojects = ["{shop / "web"}"]\n')
    assert symbols(shop / "web", "codex") == []
    assert symbols(shop / "web", "codex", "@locate withBackoff") == [("retry.ts", "withBackoff")]


def test_the_files_of_a_cell_that_a_host_may_not_read_are_not_searched(home, flex, shop):
    for name, folder in [("front", shop / "web"), ("whole", shop.path)]:
        flex("init", "--module", "filesystem", "--name", name, "--path", folder, "--no-embed")
    home.write(".flex/config.toml", '[hosts.codex]\ncells = ["history"]\n[hosts.cursor]\ncells = ["whole"]\n')
    backoff = [("web/retry.ts", "withBackoff")]

    assert symbols(shop.path, "cursor", "@locate withBackoff") == backoff
    with pytest.raises(FlexError, match="does not let this agent"):
        symbols(shop.path, "codex")

    flex("remove", "whole", "--yes")
    assert len(symbols(shop.path, "codex")) == 2
    for query in ("withBackoff", "web/retry.ts", "web/", "retry a call"):
        assert "web/retry.ts" not in dict(symbols(shop.path, "codex", f"@locate {query}"))
    assert symbols(shop.path, "gemini", "@locate withBackoff") == backoff


def test_a_caller_on_another_machine_gets_no_files(home, flex, shop):
    write_session(home, "hello")
    flex("init", "--module", "claude-code", "--no-embed")

    with pytest.raises(FlexError, match="not offered here"):
        symbols(shop.path, Caller.remote(["claude_code"]).host)
