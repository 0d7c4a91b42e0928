"""The process behind the front: the SDK's server on its standard streams."""

import ctypes
import gc
import io
import os
import signal
import sys
from typing import BinaryIO

from flex.base.home import Home
from flex.serve.mcp.supervisor import GAVE_UP
from flex.serve.mcp.wire import claim_standard_streams

PR_SET_PDEATHSIG = 1


def main() -> None:
    incoming, outgoing = claim_standard_streams()
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if sys.platform == "linux":
        # Everywhere, the end of stdin ends us. This does so even while native code keeps Python from running.
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    # Importing the SDK makes many objects that all stay, and the first call waits for it.
    gc.disable()
    import anyio

    anyio.run(_serve, incoming, outgoing)


async def _serve(incoming: BinaryIO, outgoing: BinaryIO) -> None:
    import anyio
    from mcp.server.stdio import stdio_server

    from flex.serve.mcp.server import build

    gc.freeze()
    gc.enable()
    server = build(Home(), on_stuck=lambda: os._exit(GAVE_UP))
    stdin, stdout = (
        anyio.wrap_file(io.TextIOWrapper(stream, encoding="utf-8", newline="\n")) for stream in (incoming, outgoing)
    )
    async with stdio_server(stdin, stdout) as (reading, writing):
        await server.run(reading, writing, server.create_initialization_options())


if __name__ == "__main__":
    main()
