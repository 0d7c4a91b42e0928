"""git.exe and sh.exe under Wine, which stand in for Git for Windows. Each has `lender.py` run the Linux program.

A frame is one byte for its kind, four for its length, and the data.
"""

import _socket
import _thread
import marshal
import os
import sys

ADDRESS = ("127.0.0.1", 7001)
"""In the network namespace of scripts/wine.sh, which holds nothing else."""
CALL, OUTPUT, ERRORS, CODE = range(4)


def send(link, kind, data):
    link.sendall(bytes([kind]) + len(data).to_bytes(4) + data)


def receive(link):
    header = _exactly(link, 5)
    return header[0], _exactly(link, int.from_bytes(header[1:]))


def _exactly(link, size):
    data = b""
    while len(data) < size:
        if not (piece := link.recv(size - len(data))):
            raise EOFError
        data += piece
    return data


def _pass_input_on(link):
    try:
        while data := os.read(0, 65536):
            send(link, CALL, data)
    except OSError:
        pass
    send(link, CALL, b"")


def main():
    link = _socket.socket()
    link.connect(ADDRESS)
    program = os.path.basename(sys.argv[0]).lower().removesuffix(".exe")
    send(link, CALL, marshal.dumps(([program, *sys.argv[1:]], os.getcwd(), dict(os.environ)), 2))
    _thread.start_new_thread(_pass_input_on, (link,))
    while (frame := receive(link))[0] != CODE:
        stream = sys.stdout.buffer if frame[0] == OUTPUT else sys.stderr.buffer
        stream.write(frame[1])
        stream.flush()
    os._exit(int(frame[1]))
