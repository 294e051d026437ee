import csv
import json

import pytest

from app.transfer.commands import export_to, import_paths
from ml.data.files.table import Options
from ml.errors import DataError
from tests.api import HOUR, MONDAY, city_model

SNAP = """\
1\t2010-10-19T23:55:27Z\t40.75\t-73.99\tA
1\t2010-10-18T22:17:43Z\t40.76\t-73.99\tA
2
1\t2010-10-17T23:42:03Z\t0.0\t0.0\tnull-island
1\t2010-10-16T18:50:42Z\t200\t-73.99\toff-the-map
1\t2010-10-12T23:58:03Z\t51.48\t0.0\tgreenwich
"""
HOSTILE = ["=SUM(A1)", "<img src=x onerror=alert(1)>", ' two  spaces, "quotes" ']


@pytest.fixture
def run_import(tmp_path, capsys):
    def run(api, *paths, dry_run=False, **contents):
        for name, content in contents.items():
            (tmp_path / name).write_text(content)
        capsys.readouterr()
        import_paths(
            api.database,
            [*paths, *(tmp_path / name for name in contents)],
            Options(),
            dry_run,
            tmp_path / "rejected.csv",
        )
        return capsys.readouterr().out

    return run


def rejected(tmp_path):
    with (tmp_path / "rejected.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_snap_rows_are_sorted_checked_and_stored_once(api, run_import, tmp_path):
    assert "3 check-ins are usable" in run_import(api, snap=SNAP, dry_run=True)
    assert api.ok("GET", "/venues")["items"] == []
    printed = run_import(api, snap=SNAP)
    assert "3 stored, 0 duplicates. Rows: 3 rejected" in printed
    assert "Venues with several coordinates: 1." in printed
    assert [(row["line"], row["reason"][:7]) for row in rejected(tmp_path)] == [
        ("3", "venue i"),
        ("4", "lat and"),
        ("5", "lat '20"),
    ]
    assert [row["venue"] for row in api.history("1")] == ["A", "A", "greenwich"]
    assert [(venue["id"], venue["lat"]) for venue in api.ok("GET", "/venues")["items"]] == [
        ("A", 40.75),
        ("greenwich", 51.48),
    ]
    assert "0 stored, 3 duplicates" in run_import(api, snap=SNAP)


def test_a_file_changes_only_what_it_has_columns_for(api, run_import):
    before = api.ok(
        "PUT",
        "/venues/A",
        {"lat": 1, "lon": 2, "name": "Old", "active": False, "timezone": "Asia/Tokyo", "opening_hours": "24/7"},
    )
    run_import(api, snap=SNAP)
    assert api.ok("GET", "/venues/A") == before
    run_import(api, venues="id,lat,lon,name\nA,1,2,New\n")
    assert api.ok("GET", "/venues/A") == before | {"name": "New"}


def test_a_file_with_nothing_usable_fails_and_its_rows_stay_text(embedded, run_import, tmp_path):
    with pytest.raises(DataError, match=r"no row is usable.*line 2: venue: no venue has the id"):
        run_import(embedded, visits="user,venue,time\n=SUM(A1),nowhere,2012-01-01T00:00Z\n")
    assert rejected(tmp_path)[0]["row"].startswith("'=SUM(A1)")


def test_an_export_moves_everything_from_sqlite_unchanged(start, storage, run_import, tmp_path):
    source, target = start(home=tmp_path / "source").with_trained_abc(model="cara"), start(**storage)
    source.put_venues(
        {name: {"lat": 40.1 / 3, "lon": -73.99, "name": name, "opening_hours": "24/7"} for name in HOSTILE}
    )
    source.check_in_all((user, venue, MONDAY + 0.123456) for user in (" 007", "regular0") for venue in HOSTILE[::-1])
    source.put_venues({"A": {"lat": 35.68, "lon": 139.76}}).ask("regular1")
    source.check_in("regular1", "B", MONDAY + HOUR)
    source.service.answers.flush()
    export_to(source.database, tmp_path / "first")

    run_import(target, *(tmp_path / "first").iterdir())
    assert "Stored 0 venues, 0 users, 0 checkins, 0 jobs, 0 answers, 0 models" in run_import(target, tmp_path / "first")
    export_to(target.database, tmp_path / "second")
    assert {path.name: path.read_bytes() for path in (tmp_path / "first").iterdir()} == {
        path.name: path.read_bytes() for path in (tmp_path / "second").iterdir()
    }
    for path in ("/venues", "/users", "/checkins", "/admin/models", "/admin/jobs", "/admin/stats"):
        assert target.ok("GET", path) == source.ok("GET", path)
    assert target.scores("regular0") == source.scores("regular0")


def test_a_damaged_or_newer_export_is_refused(embedded, run_import, tmp_path):
    folder = tmp_path / "export"
    export_to(embedded.put_venues().database, folder)
    with pytest.raises(DataError, match="not empty"):
        export_to(embedded.database, folder)
    (folder / "venues.jsonl").write_text("")
    with pytest.raises(DataError, match=r"venues\.jsonl is missing or was changed"):
        run_import(embedded, folder)
    (folder / "manifest.json").write_text(json.dumps({"cara_export": 99}))
    with pytest.raises(DataError, match="upgrade"):
        run_import(embedded, folder)


def test_a_model_trained_on_files_can_be_served(embedded, run_import, tmp_path):
    (tmp_path / "model.safetensors").write_bytes(city_model().to_bytes())
    run_import(embedded.with_city(model=False), tmp_path / "model.safetensors")
    assert embedded.ask("u1")["model"].startswith("file-")
