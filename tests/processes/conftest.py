import pytest

from benchmarks.rig.cara import environment


@pytest.fixture
def env(tmp_path):
    return environment(tmp_path / "home")


@pytest.fixture
def stored_env(tmp_path, storage):
    return environment(tmp_path / "home", **storage)
