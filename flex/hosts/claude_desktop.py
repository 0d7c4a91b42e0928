"""Claude Desktop. Remote servers, skills and instructions are set in the application, not in files."""

from flex.hosts.host import Host, Scope, Servers
from flex.hosts.place import Place, application

HOST = Host(
    "claude-desktop",
    "Claude Desktop",
    # The MSIX package on Windows is given a private copy of %APPDATA%.
    folder=application("Claude", windows_first=("?$LOCALAPPDATA/Packages/Claude_*/LocalCache/Roaming/Claude",)),
    user=Scope(
        Servers(Place("claude_desktop_config.json"), "json", ("mcpServers",), http=None),
        note="drops this entry when it next saves its settings, if it is running now. Quit it, run this install again,"
        " and then open it",
    ),
)
