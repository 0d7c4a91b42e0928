"""The real hosts: where each comes from, how it is pointed at the mock model, and how its model calls flex."""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import pytest

from tests.hosts_live.dialects import Call
from tests.hosts_live.model import URL
from tests.hosts_live.packages import Package


@dataclass(frozen=True)
class Host:
    name: str
    """As in `flex install NAME`."""
    packages: tuple[Package, ...]
    program: str
    prompt: tuple[str, ...]
    """The arguments that run one turn; the prompt follows them."""
    call_flex: Callable[[dict], Call]
    call_shell: Callable[[str], Call]
    allow_shell: tuple[str, ...] = ()
    """The flags without which the host would not run a command."""
    env: dict[str, str] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    """The user's own config, as it is before flex is installed."""
    sign_in: tuple[str, ...] = ()
    """The arguments that point it at the mock model, if no file or variable can."""
    slow: bool = False


def _json(value):
    return json.dumps(value, indent=2) + "\n"


NODE_24 = Package("node@24.16.0")

CLAUDE_CODE = Host(
    name="claude-code",
    packages=(Package("@anthropic-ai/claude-code@2.1.358"),),
    program="claude",
    prompt=("--permission-mode", "default", "-p"),
    call_flex=lambda arguments: Call("mcp__flex__flex", arguments),
    call_shell=lambda line: Call("Bash", {"command": line}),
    allow_shell=("--allowedTools", "Bash"),
    env={
        "ANTHROPIC_BASE_URL": URL,
        "ANTHROPIC_API_KEY": "dummy",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
    },
    files={".claude/settings.json": _json({"permissions": {"allow": ["Bash(echo:*)"]}})},
)

CODEX = Host(
    name="codex",
    packages=(Package("@openai/codex@0.177.3"),),
    program="codex",
    prompt=("exec", "--skip-git-repo-check"),
    call_flex=lambda arguments: Call("exec", f"text(await tools.mcp__flex__flex({json.dumps(arguments)}))"),
    call_shell=lambda line: Call("exec", f"text(await tools.exec_command({json.dumps({'cmd': line})}))"),
    allow_shell=("-s", "danger-full-access"),
    env={"MOCK_KEY": "dummy"},
    files={
        ".codex/config.toml": f"""\
# Talk to the mock model.
model_provider = "mock"
check_for_update_on_startup = false

[model_providers.mock]
name = "mock"
base_url = "{URL}/v1"
wire_api = "responses"
env_key = "MOCK_KEY"

[analytics]
enabled = false
"""
    },
)

GEMINI = Host(
    name="gemini",
    packages=(Package("@google/gemini-cli@0.72.0"),),
    program="gemini",
    prompt=("-m", "gemini-2.5-flash", "-p"),
    call_flex=lambda arguments: Call("mcp_flex_flex", arguments),
    call_shell=lambda line: Call("run_shell_command", {"command": line}),
    allow_shell=("--yolo",),
    env={"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": URL, "GEMINI_CLI_TRUST_WORKSPACE": "true"},
    files={".gemini/settings.json": _json({"security": {"auth": {"selectedType": "gemini-api-key"}}})},
)

OPENCODE = Host(
    name="opencode",
    packages=(Package("opencode-ai@1.19.5"),),
    program="opencode",
    prompt=("run",),
    call_flex=lambda arguments: Call("flex_flex", arguments),
    call_shell=lambda line: Call("bash", {"command": line, "description": "Run it"}),
    env={"OPENCODE_DISABLE_MODELS_FETCH": "1", "npm_config_fetch_retries": "0"},
    files={
        ".config/opencode/opencode.json": _json(
            {
                "model": "mock/mock",
                "provider": {
                    "mock": {
                        "npm": "@ai-sdk/openai-compatible",
                        "options": {"baseURL": f"{URL}/v1", "apiKey": "dummy"},
                        "models": {"mock": {}},
                    }
                },
            }
        )
    },
)

OPENCODE_2 = replace(
    OPENCODE,
    packages=(Package("@opencode/cli@2.2.5"),),
    prompt=("run", "--standalone", "--auto"),
    call_shell=lambda line: Call("shell", {"command": line}),
    slow=True,
)
"""It has another plugin interface, so the tests of hooks run it too."""

COPILOT = Host(
    name="copilot",
    packages=(Package("@github/copilot@1.0.102"),),
    program="copilot",
    prompt=("-p",),
    call_flex=lambda arguments: Call("flex-flex", arguments),
    call_shell=lambda line: Call("bash", {"command": line, "description": "Run it"}),
    allow_shell=("--allow-all-tools",),
    env={"COPILOT_OFFLINE": "true", "COPILOT_PROVIDER_BASE_URL": f"{URL}/v1", "COPILOT_MODEL": "mock"},
)

OPENCLAW = Host(
    name="openclaw",
    packages=(NODE_24, Package("openclaw@2026.9.6")),
    program="openclaw",
    prompt=("agent", "--local", "--agent", "main", "--message"),
    call_flex=lambda arguments: Call("tool_call", {"id": "flex__flex", "args": arguments}),
    call_shell=lambda line: Call("exec", {"command": line}),
    files={
        ".openclaw/openclaw.json": _json(
            {
                "models": {
                    "providers": {
                        "mock": {
                            "baseUrl": f"{URL}/v1",
                            "apiKey": "dummy",
                            "api": "openai-completions",
                            "models": [{"id": "mock", "name": "mock", "contextWindow": 128000}],
                        }
                    }
                },
                "agents": {
                    "defaults": {"workspace": "~/shop", "skipBootstrap": True, "model": {"primary": "mock/mock"}}
                },
            }
        )
    },
    slow=True,
)

HERMES = Host(
    name="hermes",
    packages=(Package("hermes-agent[mcp]==0.19.0", registry="pypi"),),
    program="hermes",
    prompt=("chat", "-Q", "-q"),
    call_flex=lambda arguments: Call("mcp__flex__flex", arguments),
    call_shell=lambda line: Call("terminal", {"command": line}),
    files={
        ".hermes/config.yaml": f"""\
model:
  provider: custom
  default: mock
  base_url: {URL}/v1
  api_key: dummy
  context_length: 128000
"""
    },
    slow=True,
)

GROK = Host(
    name="grok",
    packages=(Package("@xai-official/grok-linux-x64@1.0.41", packed="@xai-official/grok-linux-x64/bin/grok.br"),),
    program="grok",
    prompt=("-m", "mock", "-p"),
    call_flex=lambda arguments: Call("use_tool", {"tool_name": "flex__flex", "tool_input": arguments}),
    call_shell=lambda line: Call("run_terminal_command", {"command": line, "description": "Run it"}),
    allow_shell=("--always-approve",),
    files={
        ".grok/config.toml": f"""\
[model.mock]
model = "mock"
base_url = "{URL}/v1"
api_key = "dummy"
api_backend = "chat_completions"
"""
    },
    slow=True,
)

GOOSE = Host(
    name="goose",
    packages=(Package("@aaif/goose-binary-linux-x64@1.52.0"),),
    program="goose-binary-linux-x64",
    prompt=("run", "-t"),
    call_flex=lambda arguments: Call("flex__flex", arguments),
    call_shell=lambda line: Call("shell", {"command": line}),
    env={
        "GOOSE_PROVIDER": "openai",
        "GOOSE_MODEL": "mock",
        "OPENAI_HOST": URL,
        "OPENAI_API_KEY": "dummy",
        "GOOSE_DISABLE_KEYRING": "1",
    },
    slow=True,
)

CLINE = Host(
    name="cline",
    packages=(Package("cline@3.0.76"),),
    program="cline",
    prompt=("--json",),
    call_flex=lambda arguments: Call("flex__flex", arguments),
    call_shell=lambda line: Call("run_commands", {"commands": [line]}),
    sign_in=("auth", "-p", "openai-compatible", "-k", "dummy", "-m", "mock", "-b", f"{URL}/v1"),
    slow=True,
)

PI = Host(
    name="pi",
    packages=(NODE_24, Package("@earendil-works/pi-coding-agent@1.11.0")),
    program="pi",
    prompt=("--model", "mock/mock", "-p"),
    call_flex=lambda arguments: Call("mcp__flex__flex", arguments),
    call_shell=lambda line: Call("bash", {"command": line}),
    env={"PI_OFFLINE": "1"},
    files={
        ".pi/agent/models.json": _json(
            {
                "providers": {
                    "mock": {
                        "baseUrl": f"{URL}/v1",
                        "api": "openai-completions",
                        "apiKey": "dummy",
                        "models": [{"id": "mock"}, {"id": "cramped", "contextWindow": 16_385}],
                    }
                }
            }
        ),
        # Or there would be nothing to compact in a short session.
        ".pi/agent/settings.json": _json({"compaction": {"keepRecentTokens": 1}}),
    },
    slow=True,
)

QWEN = Host(
    name="qwen",
    packages=(NODE_24, Package("@qwen-code/qwen-code@0.24.4")),
    program="qwen",
    prompt=("-p",),
    call_flex=lambda arguments: Call("mcp__flex__flex", arguments),
    call_shell=lambda line: Call("run_shell_command", {"command": line}),
    allow_shell=("--yolo",),
    env={"OPENAI_API_KEY": "dummy", "OPENAI_BASE_URL": f"{URL}/v1", "OPENAI_MODEL": "mock"},
    files={
        ".qwen/settings.json": _json(
            {
                "security": {"auth": {"selectedType": "openai"}},
                "general": {"enableAutoUpdate": False},
                "privacy": {"usageStatisticsEnabled": False},
                # Its own memory is an agent, which would take the script's steps.
                "memory": {"enableManagedAutoMemory": False, "enableManagedAutoDream": False},
                "$version": 4,
            }
        )
    },
    slow=True,
)

KIMI = Host(
    name="kimi",
    packages=(NODE_24, Package("@moonshot-ai/kimi-code@2.1.0")),
    program="kimi",
    prompt=("-p",),
    call_flex=lambda arguments: Call("mcp__flex__flex", arguments),
    call_shell=lambda line: Call("Bash", {"command": line}),
    env={"KIMI_DISABLE_TELEMETRY": "1", "KIMI_CODE_NO_AUTO_UPDATE": "1"},
    files={
        ".kimi-code/config.toml": f"""\
default_model = "mock"

[providers.mock]
type = "openai"
base_url = "{URL}/v1"
api_key = "dummy"

[models.mock]
provider = "mock"
model = "mock"
max_context_size = 128000
"""
    },
    slow=True,
)

KILO = replace(
    OPENCODE,
    name="kilo",
    packages=(Package("@kilocode/cli-linux-x64@7.7.9", bare=True),),
    program="kilo",
    env={"KILO_DISABLE_MODELS_FETCH": "1", "KILO_TELEMETRY_LEVEL": "off", "npm_config_fetch_retries": "0"},
    files={".config/kilo/kilo.json": OPENCODE.files[".config/opencode/opencode.json"]},
    slow=True,
)

_DROID_MODEL = {"model": "mock", "displayName": "mock", "provider": "generic-chat-completion-api"}
DROID = Host(
    name="droid",
    packages=(Package("@factory/cli-linux-x64@0.225.2", bare=True),),
    program=sys.executable,
    prompt=(str(Path(__file__).with_name("droid_client.py")),),
    call_flex=lambda arguments: Call("flex___flex", arguments),
    call_shell=lambda line: Call(
        "Execute", {"command": line, "summary": "Run it", "riskLevel": "low", "riskLevelReason": "It is a test"}
    ),
    allow_shell=("--auto", "high"),
    env={"FACTORY_DROID_AUTO_UPDATE_ENABLED": "false"},
    files={
        ".factory/settings.json": _json({"customModels": [_DROID_MODEL | {"baseUrl": f"{URL}/v1", "apiKey": "dummy"}]})
    },
    slow=True,
)

HOSTS = (CLAUDE_CODE, CODEX, GEMINI, OPENCODE, COPILOT, OPENCLAW, HERMES)
EVERY_HOST = (*HOSTS, GROK, GOOSE, CLINE, KILO, DROID, PI, QWEN, KIMI)
"""Those that can be driven. Each lives through `test_story.py`."""


def each(*hosts):
    """Runs a test once for each of these hosts, as its argument `host`."""
    cases = [pytest.param(host, id=host.name, marks=[pytest.mark.live_slow] if host.slow else []) for host in hosts]
    return pytest.mark.parametrize("host", cases)
