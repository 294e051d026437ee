import pytest

from benchmarks.rig.cara import environment


@pytest.fixture
def env(tmp_path):
    return environment(tmp_path / "home")


@pytest.fixture
def stored_env(tmp_path, empty_storage):
    """The database is empty, so that the first command has to migrate it."""
    return environment(tmp_path / "home", **empty_storage)
