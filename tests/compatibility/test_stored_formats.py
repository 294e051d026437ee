"""What a release stored must open in every later one. Never change a fixture: add one beside it for a new format."""

import gzip
import json
from pathlib import Path

import psycopg
import pytest

from app.transfer.commands import import_paths
from ml.data.files.options import Options

FIXTURES = sorted(Path(__file__).parent.glob("format-*"))
pytestmark = pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.name)


def assert_whole(api, fixture):
    expected = json.loads((fixture / "expected.json").read_text())
    for path, items in expected["lists"].items():
        found = api.ok("GET", path)["items"]
        assert [{name: item[name] for name in old} for item, old in zip(found, items, strict=True)] == items
    for version, scores in expected["scores"].items():
        api.ok("POST", f"/admin/models/{version}/activate")
        assert dict(api.scores("regular0")) == pytest.approx(scores, abs=1e-4)
        if weeks := expected.get("weeks", {}).get(version):
            assert dict(api.scores("regular0", within_days=14)) == pytest.approx(weeks, abs=1e-4)
    assert api.check_in("regular0", "A")["user"] == "regular0"


def test_a_sqlite_database(start, fixture, tmp_path):
    (tmp_path / "cara.db").write_bytes(gzip.decompress((fixture / "cara.db.gz").read_bytes()))
    assert_whole(start(home=tmp_path), fixture)


def test_a_postgres_dump(start, postgres, fixture):
    url = postgres.new_database()
    with psycopg.connect(url) as connection:
        connection.execute(gzip.decompress((fixture / "postgres.sql.gz").read_bytes()))
    assert_whole(start(database_url=url), fixture)


def test_an_export_with_its_model_versions(api, fixture, tmp_path):
    import_paths(api.database, [fixture / "export"], Options(), False, tmp_path / "rejected.csv")
    assert_whole(api, fixture)
