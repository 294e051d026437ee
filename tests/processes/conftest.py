import pytest

from benchmarks.rig.cara import environment


@pytest.fixture
def env(tmp_path):
    return environment(tmp_path / "home")


@pytest.fixture
def stored_env(request, tmp_path, storage):
    """The database is empty, so that the first command has to migrate it."""
    if storage:
        storage = storage | {"database_url": request.getfixturevalue("postgres").new_database()}
    return environment(tmp_path / "home", **storage)
