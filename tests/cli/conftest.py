import pytest

from tests.ways import as_oneself, run_each_way


def pytest_generate_tests(metafunc):
    run_each_way(metafunc)


@pytest.fixture(autouse=True)
def way(request, space, tmp_path, monkeypatch):
    """Through a server, the commands do not know the folder of `space`, and must not make a workspace of their own."""
    if request.param == "local":
        yield request.param
        return
    with as_oneself(space.workspace) as (url, token):
        monkeypatch.setenv("HULL_SERVER", url)
        monkeypatch.setenv("HULL_TOKEN", token)
        monkeypatch.setenv("HULL_WORKSPACE", str(tmp_path / "laptop"))
        yield request.param
    assert not (tmp_path / "laptop").exists()
