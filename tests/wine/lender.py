"""The Linux end of `borrowed.py`. Wine's drive Z: is the root folder, so that is all there is to translate."""

import marshal
import os
import queue
import re
import signal
import socketserver
import subprocess
import threading
from contextlib import suppress

from borrowed import ADDRESS, CODE, ERRORS, OUTPUT, receive, send

_WINDOWS_PATH = re.compile(r"""\b[Zz]:([\\/][^'"\n;|&<>]*)""")


def for_linux(text):
    return _WINDOWS_PATH.sub(lambda found: re.sub(r"\\+", "/", found[1]), text).replace("file:////", "file:///")


class Call(socketserver.BaseRequestHandler):
    def handle(self):
        command, cwd, env = marshal.loads(receive(self.request)[1])
        env = {name: "/dev/null" if value == "nul" else for_linux(value) for name, value in env.items()}
        self._sending = threading.Lock()
        self._process = subprocess.Popen(
            list(map(for_linux, command)),
            cwd=for_linux(cwd) if cwd.upper().startswith("Z:") else "/",
            env=env | {"PATH": "/usr/bin:/bin"},
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        streams = {OUTPUT: self._process.stdout, ERRORS: self._process.stderr}
        copiers = [threading.Thread(target=self._pass_on, args=each, daemon=True) for each in streams.items()]
        feeder = threading.Thread(target=self._feed, daemon=True)
        for thread in [*copiers, feeder]:
            thread.start()
        code = self._process.wait()
        for thread in copiers:
            # A child that it left running may hold the pipe.
            thread.join(0.5)
        self._send(CODE, b"%d" % (code if code >= 0 else 128 - code))
        # To close with input unread would reset the connection, and lose what was sent.
        feeder.join()

    def _pass_on(self, kind, stream):
        while data := stream.read(65536):
            self._send(kind, data)

    def _send(self, kind, data):
        with self._sending, suppress(OSError):
            send(self.request, kind, data)

    def _feed(self):
        """Hand the input on, and kill the program if its caller is killed."""
        # A program that reads no input must not hide the caller's end.
        pieces = queue.SimpleQueue()
        threading.Thread(target=self._write, args=[pieces], daemon=True).start()
        with suppress(OSError, EOFError):
            while True:
                pieces.put(receive(self.request)[1])
        pieces.put(b"")
        if self._process.poll() is None:
            os.killpg(self._process.pid, signal.SIGKILL)

    def _write(self, pieces):
        with suppress(BrokenPipeError), self._process.stdin as pipe:
            while data := pieces.get():
                while data:
                    data = data[pipe.write(data) :]


socketserver.ThreadingTCPServer(ADDRESS, Call).serve_forever()
