"""A pytest plugin that shortens the whole run: a test that is repeated for host after host keeps a few of them."""

from collections import defaultdict

ONE_OF_EACH_FORMAT = {"claude-code": "JSON", "zed": "JSONC", "openclaw": "JSON5", "codex": "TOML", "goose": "YAML"}
MANY = 15


def pytest_collection_modifyitems(config, items):
    hosts = defaultdict(set)
    for item in items:
        hosts[item.function].add(_host(item))
    left_out = {item for item in items if len(hosts[item.function]) >= MANY and _host(item) not in ONE_OF_EACH_FORMAT}
    config.hook.pytest_deselected(items=list(left_out))
    items[:] = [item for item in items if item not in left_out]


def _host(item):
    host = item.callspec.params.get("host") if hasattr(item, "callspec") else None
    return host if isinstance(host, str) else None
