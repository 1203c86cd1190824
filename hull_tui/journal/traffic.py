"""Rows and API calls of each connector, by the hour."""

import time

from hull_tui.journal.store import Store


class Traffic:
    def __init__(self, store: Store) -> None:
        self._store = store

    def add(self, connector: str, rows: int = 0, calls: int = 0) -> None:
        self._store.run(
            "INSERT INTO traffic VALUES (?, ?, ?, ?)"
            " ON CONFLICT DO UPDATE SET rows = rows + excluded.rows, calls = calls + excluded.calls",
            *(connector, _this_hour(), rows, calls),
        )

    def hourly(self, connector: str, hours: int) -> list[tuple[int, int]]:
        """Rows and calls, up to and with the current hour."""
        first = _this_hour() - hours + 1
        found = self._store.run(
            "SELECT hour, rows, calls FROM traffic WHERE connector = ? AND hour >= ?", connector, first
        )
        by_hour = {hour: (rows, calls) for hour, rows, calls in found}
        return [by_hour.get(hour, (0, 0)) for hour in range(first, first + hours)]


def _this_hour() -> int:
    return int(time.time() // 3600)
