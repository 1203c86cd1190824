"""A network between hull and a test server, which records what is sent, and can fail."""

import math
import select
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress

from tests.servers import HOST


class _Link(socketserver.BaseRequestHandler):
    def handle(self):
        network = self.server
        network.connections += 1
        allowance = network.cut_after.pop(0) if network.cut_after else math.inf
        with socket.create_connection((HOST, network.target)) as far, suppress(OSError):
            while allowance > 0:
                source = select.select([self.request, far], [], [])[0][0]
                if not (data := source.recv(min(1 << 16, allowance) if source is far else 1 << 16)):
                    return
                if network.is_silent:
                    continue
                if source is far:
                    allowance -= len(data)
                    self.request.sendall(data)
                else:
                    network.sent += data
                    far.sendall(data)


@contextmanager
def relay(target, cut_after=()):
    """`cut_after` has, for each connection in turn, how many bytes the client gets before it drops."""
    with socketserver.ThreadingTCPServer((HOST, 0), _Link) as network:
        network.daemon_threads = True
        network.target, network.port, network.cut_after = target, network.server_address[1], list(cut_after)
        network.connections, network.sent, network.is_silent = 0, b"", False
        threading.Thread(target=network.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield network
        finally:
            network.shutdown()
