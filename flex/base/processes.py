"""Starting a part of flex in a process of its own."""

import os
import sys

import flex
from flex.base.system import UTF_8


def python_command(module: str, *arguments: str) -> list[str]:
    """Return the command line that calls `main(*arguments)` of `module`.

    -I keeps the user's folder and variables from choosing which code runs.
    """
    start = f"import sys; sys.path.append(sys.argv[1]); from {module} import main; sys.exit(main(*sys.argv[2:]))"
    return [sys.executable, "-I", *UTF_8, "-c", start, os.path.dirname(os.path.dirname(flex.__file__)), *arguments]
