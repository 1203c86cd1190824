"""Cleaning and digesting a spool's pieces on other threads, while the source sends more."""

import os
import sys
import threading
from array import array
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace

from hull_tui.cancel import Cancel
from hull_tui.hub import Hub
from hull_tui.hub.bulk_merge.clean_pieces import ImportRules, clean, cleaned_file
from hull_tui.hub.bulk_merge.digested_pieces import digest_file, digest_selected, picked, row_digests
from hull_tui.hub.bulk_merge.worker_parts import cleaning_part
from hull_tui.hub.store.session import THREADS
from hull_tui.hub.workers.part import MOST_AT_ONCE
from hull_tui.hub.workers.pool import Workers
from hull_tui.spool import Column, Piece, Spool
from hull_tui.spool.digests import digest_rows


def _lower_priority() -> None:
    """Let the screen and the reading go first. Only Linux can lower the priority of one thread alone."""
    if sys.platform == "linux":
        os.nice(7)


class Cleaner:
    def __init__(self, hub: Hub, rules: ImportRules, cancel: Cancel, workers: Workers) -> None:
        self.digests = False  # whether it digests the rows
        self.defers = False  # whether it only does that, as few of them are likely to need cleaning
        self._hub = hub
        self._rules = rules
        self._cancel = cancel
        self._workers = workers
        # Most of them then only wait for a worker.
        self._threads = ThreadPoolExecutor(
            MOST_AT_ONCE if workers.address else THREADS, "hull-cleaner", _lower_priority
        )
        self._cores = threading.Semaphore(THREADS)
        self._begun: dict[Piece, tuple[list[Column] | None, Future[None]]] = {}  # with the columns that it cleans
        self._ending: Future[None] | None = None
        self._starts: dict[Piece, array[int]] = {}

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)
        self._workers.close()

    def begin(self, digests: bool, defers: bool) -> None:
        """Start an attempt at reading, and delete what came of an earlier one."""
        wait([future for _, future in self._begun.values() if not future.cancel()])
        for piece in self._begun:
            cleaned_file(piece).unlink(missing_ok=True)
            digest_file(piece).unlink(missing_ok=True)
        self._begun.clear()
        self.digests, self.defers = digests, defers
        # DuckDB takes a tenth of a second to start, which can pass while the server works.
        self._threads.submit(self._start_duckdb)

    def add(self, piece: Piece, columns: list[Column]) -> None:
        work = self._digest if self.defers else self._clean
        self._begun[piece] = None if self.defers else columns, self._threads.submit(work, piece, columns)

    def finish(self, spool: Spool) -> None:
        """Wait for all pieces. Where a later value changed a column's kind, earlier ones are cleaned again."""
        for piece in spool.pieces:
            if piece not in self._begun:
                self.add(piece, spool.columns)
            elif self._begun[piece][0] != spool.columns and not self.defers:
                wait([self._begun[piece][1]])  # both write the same file
                self.add(piece, spool.columns)
        for piece in spool.pieces:
            if not self.defers and self._workers.would_take(spool.rows):
                self._workers.report("Cleaning on workers", piece.rows_before, spool.rows)
            self._begun[piece][1].result()
        if not self.defers:
            # Reading and cleaning keep all cores busy, and the start of the merge does not.
            self._ending = self._threads.submit(self._digest_and_delete, spool)

    def row_digests(self, spool: Spool) -> str:
        """SQL for `row` and `digest` of all rows, once they are there."""
        if self._ending:
            self._ending.result()
        return row_digests(spool)

    def catch_up(self, spool: Spool) -> None:
        """Clean all that was deferred."""
        if self.defers:
            self.defers = False
            self.finish(spool)

    def pick(self, spool: Spool, numbers: list[int]) -> Spool:
        """A cleaned spool with only these of the deferred rows."""
        pieces = list(picked(spool, self._starts, numbers))
        list(self._threads.map(lambda piece: self._clean(piece, spool.columns), pieces))
        return replace(spool, pieces=pieces)

    def _start_duckdb(self) -> None:
        with self._hub.scratch(self._cancel):
            pass

    def _digest(self, piece: Piece, columns: list[Column]) -> None:
        with self._cores:
            if piece.select:
                with self._hub.scratch(self._cancel) as session:
                    digest_selected(session, piece, columns)
            else:
                digest_rows(piece, digest_file(piece), self._starts.setdefault(piece, array("Q")))

    def _digest_and_delete(self, spool: Spool) -> None:
        for piece in spool.pieces:
            self._cancel.check()
            if self._lacks_digests(piece) and not piece.select:
                digest_rows(piece, digest_file(piece))
            piece.path.unlink()

    def _clean(self, piece: Piece, columns: list[Column]) -> None:
        digests = bool(piece.select) and self._lacks_digests(piece)
        # How large the import is shows only as it is read, so its first pieces are always cleaned here.
        is_late = not piece.is_numbered and self._workers.would_take(piece.rows_before + piece.rows)
        if not (is_late and self._workers.run([cleaning_part(piece, columns, self._rules, digests)])):
            with self._cores, self._hub.scratch(self._cancel) as session:
                clean(session, piece, columns, self._rules, digests)

    def _lacks_digests(self, piece: Piece) -> bool:
        return self.digests and not (piece.is_numbered or digest_file(piece).exists())
