import pytest

from tests.firehose.sending import SECRET
from tests.firehose.site import Site


@pytest.fixture
def site(space, monkeypatch):
    monkeypatch.setenv("SITE_SECRET", SECRET)
    site = Site(space)
    yield site
    site.journal.close()


@pytest.fixture
def served(site):
    with site.serving():
        yield site
