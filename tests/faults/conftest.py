from tests.exporter.conftest import export
from tests.firehose.conftest import site

__all__ = ["export", "site"]
