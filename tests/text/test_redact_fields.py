"""A secret is taken out of every field that is stored, not only out of messages."""

from tests.history.histories import files_holding
from tests.history.readers.transcripts import Claude, Codex
from tests.vectors.cells import answer, build

TOKEN = "ghp_" + "Zq8vN2kLx4Tb7RwY1mHc9JdF5sGa3PeU6oVi"


def test_folders_branches_titles_names_paths_and_addresses_lose_theirs(home):
    claude = Claude(cwd=f"/work/{TOKEN}")
    claude.common["gitBranch"] = f"fix/{TOKEN}"
    claude.turn("Hello", "Hi").add("custom-title", customTitle=f"Rotate {TOKEN}").add(TOKEN)
    claude.tool("Write", {"file_path": f"/work/{TOKEN}/a.txt", "content": f"key {TOKEN}"}, "ok")
    claude.tool("Bash", {"command": f"mv a.txt {TOKEN}"}, "")
    claude.tool("WebFetch", {"url": f"https://example.com/{TOKEN}", TOKEN: 1}, "ok")
    claude.tool("Task", {"subagent_type": TOKEN, "prompt": "Look"}, "ok").tool(f"mcp__{TOKEN}", {}, "ok")
    codex = Codex().turn("Hello", "Hi")
    codex.records[0]["payload"]["git"]["repository_url"] = "https://dev:hunter2otter@example.com/shop.git"

    build(home, claude, codex, embed=False)

    for kept in (
        "sessions WHERE title = 'Rotate [redacted]' AND primary_cwd = '/work/[redacted]'",
        "messages WHERE git_branch = 'fix/[redacted]' AND agent_type = '[redacted]'",
        "messages WHERE tool_name = 'mcp__[redacted]'",
        "file_events WHERE path = '/work/[redacted]/a.txt'",
        "url_events",
    ):
        assert answer(f"SELECT 1 FROM {kept}").rows, kept
    assert files_holding(home / ".flex", TOKEN[4:]) == files_holding(home / ".flex", "hunter2otter") == []
