"""A relay on loopback between a client and the test's server, which loses what it is told to."""

import select
import socket
import threading
from contextlib import contextmanager, suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer
from urllib.parse import urlsplit


class Relay(ThreadingTCPServer):
    daemon_threads = True
    block_on_close = False

    def __init__(self, url):
        super().__init__(("127.0.0.1", 0), _Passage)
        self.target, self.url = urlsplit(url).port, f"http://127.0.0.1:{self.server_address[1]}"
        self.connections = 0
        self.is_down = False
        self.cuts = []  # the first piece of an answer that has the next of these is lost, with its connection
        self.prefix = b""  # taken off paths, as by a proxy


class _Passage(BaseRequestHandler):
    def handle(self):
        relay, near = self.server, self.request
        relay.connections += 1
        with suppress(OSError), socket.create_connection(("127.0.0.1", relay.target)) as far:
            while not relay.is_down:
                for ready in select.select([near, far], [], [], 0.02)[0]:
                    if not (data := ready.recv(1 << 16)):
                        return
                    if ready is near:
                        far.sendall(data.replace(b" " + relay.prefix + b"/api/", b" /api/"))
                    elif relay.cuts and relay.cuts[0] in data:
                        relay.cuts.pop(0)
                        return
                    else:
                        near.sendall(data)


@contextmanager
def relay_to(url):
    with Relay(url) as relay:
        threading.Thread(target=relay.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield relay
        finally:
            relay.is_down = True
            relay.shutdown()
