import gc
import os
from pathlib import Path

import hypothesis
import pytest
import torch

from app.settings import Settings
from benchmarks.rig.cara import ADMIN_KEY, API_KEY
from benchmarks.rig.servers import NotInstalledError, Postgres, Redis
from ml.kernels.compiling import compile_all
from tests.api import Api

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
hypothesis.settings.load_profile("seeded")
# The tests' tensors are tiny, and a second thread only waits.
torch.set_num_threads(1)
os.environ["OMP_NUM_THREADS"] = "1"
for name in [name for name in os.environ if name.startswith("CARA_")]:
    del os.environ[name]


def pytest_collection_finish():
    compile_all(backwards=os.environ.get("PYTEST_XDIST_WORKER") == "gw1")
    # Else every full collection walks torch and Numba, which takes a fifth of a second.
    gc.freeze()
    gc.set_threshold(50_000)


def missing(reason):
    """CI installs every server, so there a skip would hide a broken set-up."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def installed(kind, **options):
    try:
        return kind(**options)
    except NotInstalledError as error:
        return missing(str(error))


@pytest.fixture(scope="session")
def postgres():
    with installed(Postgres, durable=False) as server:
        yield server


@pytest.fixture(scope="session")
def redis_server():
    with installed(Redis) as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def storage(request):
    """SQLite with the in-process cache, and Postgres with Redis."""
    if request.param == "sqlite":
        return {}
    redis_server = request.getfixturevalue("redis_server")
    redis_server.client.flushall()
    return {"database_url": request.getfixturevalue("postgres").new_database(), "redis_url": redis_server.url}


@pytest.fixture
def start(tmp_path):
    """Starts replicas in this process. Those with the same settings share a database."""
    started = []

    def start_replica(**changes):
        defaults = {"home": tmp_path / "home", "api_key": API_KEY, "admin_key": ADMIN_KEY}
        started.append(Api(Settings(**defaults | changes)).__enter__())
        return started[-1]

    yield start_replica
    for replica in started:
        replica.__exit__(None, None, None)


@pytest.fixture
def api(start, storage):
    return start(**storage)


@pytest.fixture
def other(start, storage, api):
    """A second replica beside `api`."""
    return start(**storage)


@pytest.fixture
def embedded(start):
    """For behaviour that does not touch the database's dialect."""
    return start()


@pytest.fixture(scope="session")
def research_data():
    folder = Path(os.environ.get("RESEARCH_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the research check-ins are not redistributable: set RESEARCH_DATA to a folder of them")
    return folder
