"""Which host is calling."""

from flex.base.home import Home

# A word in the name that an MCP client gives itself, and the host it stands for. The first match wins: editors
# built on VS Code, and agents that run inside it, often carry its name as well as their own.
HOSTS_BY_WORD = (
    ("claude-code", "claude-code"),
    ("claude", "claude-desktop"),
    ("codex", "codex"),
    ("cursor", "cursor"),
    ("antigravity", "antigravity"),
    ("gemini", "gemini"),
    ("opencode", "opencode"),
    ("openclaw", "openclaw"),
    ("hermes", "hermes"),
    ("windsurf", "windsurf"),
    ("cline", "cline"),
    ("goose", "goose"),
    ("grok", "grok"),
    ("kilo", "kilo"),
    ("factory", "droid"),
    ("copilot", "copilot"),
    ("visual-studio-code", "vscode"),
    ("vscode", "vscode"),
    ("zed", "zed"),
    ("qwen", "qwen"),
    ("kimi", "kimi"),
    ("pi", "pi"),
)


def host_of(home: Home, client_name: str) -> str | None:
    """Return the host named by the entry that started us, or else the one that the client's name points to."""
    if named := home.env.get("FLEX_HOST"):
        return named
    dashed = "".join(letter if letter.isalnum() else "-" for letter in client_name.lower())
    for word, host in HOSTS_BY_WORD:
        if f"-{word}-" in f"-{dashed}-":
            return host
    return None
