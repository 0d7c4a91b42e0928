"""Hosts that expand variables in only a part of a server's entry, or not at all."""

from tests.install.configs import run_json, servers

MANIFEST = """\
name = "kit"

[servers.keyed]
command = "desk"
env = { KEY = "${TOKEN}", PRICE = "$5 or $$", NOTE = "!rm" }

[servers.told]
command = "desk"
args = ["--port", "${PORT:-80}"]

[servers.remote]
url = "https://desk.example/mcp"
headers = { Authorization = "Bearer ${TOKEN}", Note = "!rm" }
"""


def test_each_host_gets_what_it_can_expand_and_text_stays_text(home):
    kit = home.write("kit/bundle.toml", MANIFEST).parent

    run_json("install", "pi", "qwen", "kimi", "--bundle", kit)

    pi, qwen, kimi = (servers(home, host) for host in ("pi", "qwen", "kimi"))
    assert pi["keyed"]["env"] == {"KEY": "${TOKEN}", "PRICE": "$$5 or $$$$", "NOTE": "$!rm"}
    assert pi["remote"]["headers"] == {"Authorization": "Bearer ${TOKEN}", "Note": "$!rm"}
    assert pi["told"]["args"] == kimi["told"]["args"] == ["-c", 'set -- "desk" "--port" "${PORT:-80}"; exec "$@"']
    assert (qwen["keyed"]["env"]["KEY"], "told" in qwen) == ("${TOKEN}", False)
    assert 'export "KEY=${TOKEN}"' in kimi["keyed"]["args"][1]
    assert (kimi["remote"]["bearerTokenEnvVar"], kimi["remote"]["headers"]) == ("TOKEN", {"Note": "!rm"})
