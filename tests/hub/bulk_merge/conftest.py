import pytest

from hull_tui.connectors.sources import row_filter
from hull_tui.hub.bulk_merge.unchanged_rows import StoredDigests


@pytest.fixture
def skips(monkeypatch):
    """Has even the smallest import skip rows. The list gains how many profiles each attempt at that skips."""
    counts, count = [], StoredDigests.count_skipped
    monkeypatch.setattr(row_filter, "FEWEST_ROWS", 0)
    monkeypatch.setattr(row_filter, "MOST_PASSING", 1000)
    monkeypatch.setattr(StoredDigests, "count_skipped", lambda self: (counts.append(count(self)), counts[-1])[1])
    return counts
