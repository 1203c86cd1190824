"""A TCP proxy on loopback that stands for a laptop's network: it delays each round trip, and can be cut."""

import asyncio
import threading
from collections import deque
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit


class SlowLink:
    def __init__(self, port, round_trip):
        self.url, self.is_cut = "", False
        self._port, self._delay = port, round_trip / 2

    async def relay(self, reader, writer):
        with suppress(OSError, asyncio.CancelledError):
            try:
                far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._port)
                await asyncio.gather(self._carry(reader, far_writer), self._carry(far_reader, writer))
            finally:
                writer.close()

    async def _carry(self, reader, writer):
        loop, under_way = asyncio.get_running_loop(), deque()

        def deliver():
            if not writer.is_closing():
                writer.write(under_way.popleft())

        try:
            while (data := await reader.read(1 << 16)) and not self.is_cut:
                under_way.append(data)
                loop.call_later(self._delay, deliver)
            await asyncio.sleep(self._delay + 0.001)
        finally:
            writer.close()


@contextmanager
def slow_link(url, round_trip=0.0):
    """A link to the server on loopback at `url`."""
    link, ready = SlowLink(urlsplit(url).port, round_trip), threading.Event()
    loop, ended = asyncio.new_event_loop(), asyncio.Event()

    async def serve():
        server = await asyncio.start_server(link.relay, "127.0.0.1", 0)
        link.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        ready.set()
        await ended.wait()
        server.close()

    def run():
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.run(serve())

    thread = threading.Thread(target=run)
    thread.start()
    ready.wait()
    try:
        yield link
    finally:
        loop.call_soon_threadsafe(ended.set)
        thread.join()
