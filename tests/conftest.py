import pytest


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """Work in an empty folder, with one cache for all tests."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SWARMCAST_CACHE", str(tmp_path.parent / "cache"))
