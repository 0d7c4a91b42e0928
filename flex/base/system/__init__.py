"""What differs between Linux, macOS and Windows, in `files`, `paths`, `privacy` and `processes`.

Hooks load these modules, so they import next to nothing until a function needs it.
"""

import sys

WINDOWS = sys.platform == "win32"
MACOS = sys.platform == "darwin"
INSTALLER = "install.ps1" if WINDOWS else "install.sh"
RUN_INSTALLER = "powershell -ExecutionPolicy Bypass -File install.ps1" if WINDOWS else "bash install.sh"
UTF_8 = ["-X", "utf8"] if WINDOWS else []
"""Python's options for text in UTF-8, where it would take the machine's code page."""
