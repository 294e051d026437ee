"""The set-ups that teams really have: each works, or is refused in one line that names the cause."""

import re
import sqlite3
import zoneinfo
from concurrent.futures import ThreadPoolExecutor
from importlib import resources
from pathlib import Path

import psycopg
import pytest
from sqlalchemy import update

from app.db.database import Database
from app.db.tables import model_chunks, now, venues
from app.doctor.checks import examine
from app.history.state.cache import open_cache
from app.models import store as model_store
from app.settings import Settings, load_settings
from app.transfer.commands import export_to, import_paths
from benchmarks.rig.proxies import PgBouncer
from benchmarks.rig.servers import Redis, free_port
from ml.errors import CaraError
from ml.files.options import Options
from ml.places.clock import utc_offset, zone_rules
from tests.api import ABC, MONDAY, city_model
from tests.conftest import installed


def run_sql(url, statements):
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(statements)


def refusal(attempt):
    with pytest.raises(CaraError) as caught:
        attempt()
    assert "\n" not in str(caught.value)
    return str(caught.value)


def findings(**settings):
    return {name: f"{level}: {text}" for name, (level, text) in examine(Settings(**settings))}


def test_everything_works_through_pgbouncer_in_transaction_mode(start, postgres, tmp_path):
    with installed(PgBouncer, postgres=postgres) as pooler:
        url = pooler.through(postgres.new_database())
        api, other = start(database_url=url).with_trained_abc(), start(database_url=f"{url}?pgbouncer=true")

        def visit_and_ask(at):
            (api, other)[at % 2].check_in(f"u{at % 5}", "ABC"[at % 3], MONDAY + at)
            return len((other, api)[at % 2].top(f"u{at % 5}"))

        with ThreadPoolExecutor(6) as threads:
            assert set(threads.map(visit_and_ask, range(60))) == {3}
        (tmp_path / "visits.csv").write_text(f"user,venue,time\nu0,A,{MONDAY - 1}\n")
        import_paths(api.database, [tmp_path / "visits.csv"], Options(), False, tmp_path / "rejected.csv")
        export_to(other.database, tmp_path / "export")
        assert other.ok("GET", "/admin/stats")["checkins"] == 36 + 60 + 1


@pytest.mark.parametrize("table", ["users", "alembic_version"])
def test_another_apps_tables_are_named_and_a_schema_of_our_own_works(start, postgres, table):
    url = postgres.new_database()
    run_sql(url, f"CREATE TABLE {table} (version_num text); INSERT INTO {table} VALUES ('0001'); CREATE SCHEMA cara")
    message = refusal(lambda: Database.migrated(Settings(database_url=url)))
    assert f"another application's table '{table}'" in message
    assert sorted(start(database_url=url + re.search(r"\?options\S+", message)[0]).put_venues().top("u")) == list(ABC)


def test_a_user_who_may_not_create_tables_is_told_what_to_grant(postgres):
    url = postgres.new_database()
    user = f"user_{url[-8:]}"
    run_sql(url, f"CREATE USER {user}; REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    limited = url.replace("cara@", f"{user}@")
    assert "GRANT CREATE" in refusal(lambda: Database.migrated(Settings(database_url=limited)))
    assert "GRANT CREATE" in findings(database_url=limited)["database"]


def test_of_several_hosts_the_one_that_answers_is_used(start, postgres):
    url = postgres.new_database().replace("@", f"@127.0.0.1:{free_port()},")
    assert sorted(start(database_url=url).put_venues().top("u")) == list(ABC)


def test_settings_that_cannot_work_are_refused_by_name(start, monkeypatch, tmp_path):
    with installed(Redis, options=["--cluster-enabled", "yes", "--cluster-port", str(free_port())]) as cluster:
        assert "Redis Cluster" in refusal(lambda: open_cache(Settings(redis_url=cluster.url)))
        assert "rediss://" in refusal(lambda: open_cache(Settings(redis_url=f"{cluster.url}?ssl=true")))
    assert "CARA_ROOT_PATH" in refusal(lambda: start(root_path="/admin"))
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 31, 1))
    assert "3.35" in refusal(lambda: Database(Settings(home=tmp_path)))
    monkeypatch.setenv("CARA_DATABASE_URL", "postgresql://cara:secret@127.0.0.1/cara?schema=public")
    assert re.fullmatch(r"CARA_DATABASE_URL: has the option 'schema'[^@]*", refusal(load_settings))


def test_a_zone_that_is_none_is_refused_and_one_that_was_stored_still_answers(embedded):
    open_late = ABC["A"] | {"opening_hours": "sunrise-02:00"}
    assert embedded.refused(422, "PUT", "/venues/A", open_late | {"timezone": "Factory"})["field"] == "timezone"
    embedded.put_venues({"A": open_late})
    embedded.database.write(lambda connection: connection.execute(update(venues).values(timezone="Factory")))
    embedded.check_in("u", "A", MONDAY)
    assert embedded.ask("u")["items"][0]["open"] is True


def test_the_systems_zones_are_not_used(tmp_path):
    (tmp_path / "Asia").mkdir()
    (tmp_path / "Asia/Tokyo").write_bytes(resources.files("tzdata.zoneinfo").joinpath("UTC").read_bytes())
    zone_rules.cache_clear()
    zoneinfo.reset_tzpath([tmp_path])
    try:
        assert not zoneinfo.ZoneInfo.no_cache("Asia/Tokyo").utcoffset(None)
        assert utc_offset("Asia/Tokyo", MONDAY) == 9 * 3_600
    finally:
        zoneinfo.reset_tzpath()


def test_stats_answer_while_the_disk_is_full(start, postgres):
    url = postgres.new_database()
    api = start(database_url=url).put_venues()
    run_sql(
        url,
        "CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';"
        "CREATE TRIGGER no_room BEFORE INSERT ON answers EXECUTE FUNCTION no_room()",
    )
    api.ask("u")
    assert api.ok("GET", "/admin/stats")["venues"] == 3


def test_pruning_keeps_the_version_that_was_live_before(api):
    artifact = city_model()
    _, before, live = (api.install(artifact) for _ in range(3))
    for refused in ("refused-1", "refused-2"):
        api.database.write(model_store.save, refused, now(), artifact, b"")
    api.database.write(model_store.prune, 1)
    assert {each["version"] for each in api.ok("GET", "/admin/models")["items"]} == {before, live, "refused-2"}


def test_the_doctor_says_what_to_do_at_each_stage(start, postgres, tmp_path):
    settings = {"home": tmp_path, "database_url": postgres.new_database()}
    found = findings(**settings, redis_url=f"redis://127.0.0.1:{free_port()}", device="cuda:99")
    for name, remedy in (
        ("keys", "set CARA_API_KEY"),
        ("cache", "CARA_REDIS_URL"),
        ("device", "use the device cpu"),
        ("database", "cara migrate"),
    ):
        assert remedy in found[name]
    assert "CARA_DATABASE_URL" in findings(database_url=f"postgresql://127.0.0.1:{free_port()}/cara")["database"]

    settings |= {"api_key": "a" * 20, "admin_key": "b" * 20}
    api = start(database_url=settings["database_url"])
    found = findings(**settings)
    assert ("cara import" in found["catalogue"], "cara train" in found["model"]) == (True, True)
    api.put_venues().install(city_model())
    assert {text[:3] for text in findings(**settings).values()} == {"ok:"}
    api.database.write(lambda connection: connection.execute(update(model_chunks).values(content=b"rot")))
    assert re.match("problem: .*retrain", findings(**settings)["model"])


def test_compose_passes_on_every_setting_and_the_manual_lists_it():
    root = Path(__file__).parents[2]
    compose, manual = ((root / name).read_text() for name in ("docker-compose.yml", "docs/deployment.md"))
    names = [f"CARA_{name.upper()}" for name in Settings.model_fields]
    assert [name for name in names if f"{name}:" not in compose] == ["CARA_HOME"]
    assert [name for name in names if f"`{name}`" not in manual] == []
