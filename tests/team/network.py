"""A load balancer between one machine and the replicas, on a network that can fail."""

import random
import select
import socket
import socketserver
import threading
from contextlib import suppress


class Link(socketserver.ThreadingTCPServer):
    """`state` is `up`, `cut`, or `deaf`: requests arrive, and their answers are lost."""

    def __init__(self, replicas):
        super().__init__(("127.0.0.1", 0), None)
        self.replicas = replicas
        self.state = "up"
        self.sent = bytearray()
        """All that left the machine."""
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.05,)).start()

    def finish_request(self, near, _):
        port = random.choice(self.replicas).port
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)) as far:
            while self.state != "cut":
                for source in select.select([near, far], [], [], 0.1)[0]:
                    if not (data := source.recv(1 << 16)) or (source is far and self.state == "deaf"):
                        return
                    self.sent += data if source is near else b""
                    (far if source is near else near).sendall(data)

    def close(self):
        self.state = "cut"
        self.shutdown()
        self.server_close()
