import typer

from flex.cli.options import Json
from flex.serve.mcp.front import main


def command(as_json: Json = False) -> None:
    """Serve the flex tool over MCP on stdio. Hosts run this."""

    raise typer.Exit(main())
