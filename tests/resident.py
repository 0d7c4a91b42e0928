"""Runs one `flex` command after another in a process that has done the imports, where there is no fork.

Commands that use the process's own pipes, or end it, need a plain process. So does a test of how Python starts.
"""

import atexit
import gc
import io
import os
import pickle
import subprocess
import sys
import tempfile
from contextlib import redirect_stderr, redirect_stdout, suppress

_idle = []


def _idle_process():
    """A test that ends every process of its home ends these too."""
    with suppress(IndexError):
        while True:
            if (process := _idle.pop()).poll() is None:
                return process
    process = subprocess.Popen([sys.executable, "-P", __file__], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    atexit.register(process.communicate)
    return process


def run(command, *, stdin, env, cwd):
    process = _idle_process()
    pickle.dump((command, stdin, env, os.path.abspath(cwd or ".")), process.stdin)
    process.stdin.flush()
    done = subprocess.CompletedProcess(command, *pickle.load(process.stdout))
    _idle.append(process)
    return done


def _run(command, stdin, env, cwd):
    from flex.entry import _run

    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    tempfile.tempdir = None
    sys.argv, sys.stdin = command, io.TextIOWrapper(io.BytesIO(stdin.encode()), "utf-8")
    output, errors = (io.TextIOWrapper(io.BytesIO(), "utf-8", "backslashreplace", "\n") for _ in range(2))
    with redirect_stdout(output), redirect_stderr(errors):
        code = _run(command[1:])
    # The end of a process would close its files, and leave its folder.
    gc.collect()
    os.chdir(sys.prefix)
    output.flush()
    errors.flush()
    return code, output.buffer.getvalue().decode(), errors.buffer.getvalue().decode()


def _serve():
    from flex.serve.mcp.wire import claim_standard_streams

    requests, replies = claim_standard_streams()
    while requests.peek():
        pickle.dump(_run(*pickle.load(requests)), replies)
        replies.flush()
        # What is left is modules, which the next collection need not search.
        gc.freeze()


if __name__ == "__main__":
    _serve()
