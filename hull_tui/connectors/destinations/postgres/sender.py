"""The thread that sends a delivery's pieces while later ones are still being taken out of the hub."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Generic, Self, TypeVar

from hull_tui.connectors.destinations.postgres.spool_files import TableSpool

Result = TypeVar("Result")


class Sender(Generic[Result]):
    """Runs `send` with the spools, and with a function that it must call before it commits.

    That function returns once `finish` is called. If the block is left earlier it raises, as does a wait for a piece.
    """

    def __init__(self, send: Callable[[list[TableSpool], Callable[[], None]], Result]) -> None:
        self._send = send
        self._thread = ThreadPoolExecutor(1, "hull-warehouse")
        self._spools: list[TableSpool] = []
        self._spooled: Future[None] = Future()
        self._sent: Future[Result] = Future()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._spooled.cancel()
        for piece in (piece for each in self._spools for piece in each.pieces):
            piece.written.cancel()
        self._thread.shutdown()

    def start(self, spools: list[TableSpool]) -> None:
        self._spools = spools
        self._sent = self._thread.submit(self._send, spools, self._spooled.result)

    @property
    def has_failed(self) -> bool:
        """Before `finish`, it can end in no other way."""
        return self._sent.done()

    def finish(self) -> Result:
        self._spooled.set_result(None)
        return self._sent.result()
