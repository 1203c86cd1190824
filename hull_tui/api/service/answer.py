"""Sending a call's answer: as one JSON value, or as a stream of lines."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, suppress

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from hull_tui.api.service import limits
from hull_tui.api.service.call import Call, Line
from hull_tui.api.service.refusal import HEADERS, RefusalError, json_response
from hull_tui.api.wire import KEEP_ALIVE_SECONDS, STREAM
from hull_tui.errors import UsageError


class Answer(Response):
    """Follows the call until its last line, or until the client goes away."""

    def __init__(self, call: Call, token: str, is_stream: bool, received: int) -> None:
        self._call, self._token, self._is_stream, self._received = call, token, is_stream, received
        self.status_code, self.media_type = 200, STREAM
        self.init_headers(HEADERS | {"X-Accel-Buffering": "no"})  # or nginx holds the lines back

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def answer() -> None:
            async with aclosing(self._lines()) as lines:
                if self._is_stream:
                    await self._stream(lines, send)
                else:
                    await (await self._gathered(lines))(scope, receive, send)

        async def wait_until_gone() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass

        tasks = [asyncio.create_task(answer()), asyncio.create_task(wait_until_gone())]
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _lines(self) -> AsyncGenerator[Line | None, None]:
        """The call's lines, and None whenever it has been silent for a while."""
        loop, news, number = asyncio.get_running_loop(), asyncio.Event(), self._received
        with self._call.followed(lambda: loop.call_soon_threadsafe(news.set)):
            while True:
                news.clear()
                if line := self._call.line_after(number, self._token):
                    yield line
                    if line.is_last:
                        return
                    number = line.number
                    continue
                with suppress(TimeoutError):
                    await asyncio.wait_for(news.wait(), KEEP_ALIVE_SECONDS)
                    continue
                yield None

    async def _stream(self, lines: AsyncIterator[Line | None], send: Send) -> None:
        await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
        async for line in lines:
            text = b'{"n":%d,"%s":%s}\n' % (line.number, line.kind.encode(), line.json) if line else b"{}\n"
            await send({"type": "http.response.body", "body": text, "more_body": not (line and line.is_last)})

    async def _gathered(self, lines: AsyncIterator[Line | None]) -> Response:
        pages: list[bytes] = []
        size = 0
        async for line in lines:
            if line is None or line.kind == "news":
                continue
            if line.kind == "error":
                return json_response(b'{"error":%s}' % line.json, line.status)
            if line.kind == "result":
                return json_response(b"[%s]" % b",".join(pages) if self._call.operation.is_paged else line.json)
            pages.append(line.json)
            if (size := size + len(line.json)) > limits.PLAIN_ANSWER_BYTES:
                break
        self._call.stop()
        message = f"The result is larger than the {limits.PLAIN_ANSWER_BYTES >> 20} MB that one answer may have."
        return RefusalError(422, UsageError(message, f"Ask for a stream, with the header Accept: {STREAM}.")).response
