from sqlalchemy import select

from app.db.tables import metadata, users
from app.history.changes import digest_of
from app.history.state.store import read_history
from app.transfer.export import export
from tests.api import ABC, HOUR, MONDAY
from tests.service.questions import race


def test_deleting_users_with_similar_ids_leaves_the_others_alone(api):
    api.put_venues().check_in_all(
        (user, "ABC"[(at + len(user)) % 3], MONDAY + at * HOUR) for user in ("u1", "u10", "u*") for at in range(8)
    )
    api.retrain(model="cara")
    before = api.scores("u10")
    for user in ("u*", "u1"):
        api.ask(user)
        api.ok("DELETE", f"/users/{user}")
        assert api.scores("u10") == before
    assert api.replayed("u10") == before
    for user in ("u1", "stranger"):
        api.check_in(user, "B", MONDAY)
    assert api.scores("u1") == api.scores("stranger")


def test_nothing_holds_a_deleted_user(api, other, tmp_path):
    api.put_venues().check_in_all(
        (user, "ABC"[at % 3], MONDAY + at * HOUR) for user in ("secret-name", "kept") for at in range(8)
    )
    api.retrain(model="cara")
    key = api.database.read(
        lambda connection: connection.scalar(select(users.c.key).where(users.c.id == "secret-name"))
    )
    for replica in (api, other):
        replica.ask("secret-name")
    api.ok("DELETE", "/users/secret-name")
    other.service.answers.flush()
    other.service.states.drop_erased()

    assert [replica.service.cache.get([key]) for replica in (api, other)] == [[None], [None]]
    rows = repr(
        [
            api.database.read(lambda connection, table=table: connection.execute(select(table)).all())
            for table in metadata.tables.values()
        ]
    )
    assert "kept" in rows
    assert "secret-name" not in rows
    assert str(digest_of("secret-name")) not in rows
    (folder := tmp_path / "export").mkdir()
    assert api.database.snapshot(export, folder)["counts"]["checkins"] == 8
    assert not any(b"secret-name" in path.read_bytes() for path in folder.iterdir())


def test_a_merge_collapses_duplicates_and_erases_the_guest(api):
    api.with_trained_abc()
    visits = [("A", MONDAY), ("B", MONDAY + HOUR), ("C", MONDAY + 2 * HOUR)]
    for user, own in (("guest", visits[:2]), ("account", visits[1:]), ("whole", visits)):
        api.check_in_all((user, *visit) for visit in own)
        api.ask(user)
    assert api.ok("POST", "/users/guest/merge", {"into": "account"})["checkins"] == 3
    assert api.scores("account") == api.scores("whole")
    api.refused(404, "POST", "/users/guest/merge", {"into": "nobody"})
    api.refused(404, "GET", "/users/nobody")
    api.refused(422, "POST", "/users/account/merge", {"into": "account"})
    assert api.ok("POST", "/users/account/merge", {"into": "renamed"})["checkins"] == 3


def test_a_checkin_racing_a_deletion_or_merge_takes_one_of_the_two_orders(api, other):
    api.with_trained_abc()
    for round_ in range(12):
        user, account = f"user{round_}", f"account{round_}"
        api.check_in(user, "A", MONDAY)
        ending = ("DELETE", f"/users/{user}") if round_ % 2 else ("POST", f"/users/{user}/merge", {"into": account})
        race((api.check_in, user, "B", MONDAY + HOUR), (other.ok, *ending), (api.ask, user))
        outcome = tuple("".join(row["venue"] for row in api.history(owner)) for owner in (user, account))
        assert outcome in ([("", ""), ("B", "")] if round_ % 2 else [("", "BA")])
        assert [api.scores(user), other.scores(account)] == [api.replayed(user), other.replayed(account)]


def test_opposite_merges_keep_every_checkin(api, other):
    api.put_venues()
    for round_ in range(6):
        x, y = f"x{round_}", f"y{round_}"
        api.check_in_all([(x, "A", MONDAY), (y, "B", MONDAY)])
        race((api.ok, "POST", f"/users/{x}/merge", {"into": y}), (other.ok, "POST", f"/users/{y}/merge", {"into": x}))
        assert sorted([len(api.history(x)), len(api.history(y))]) == [0, 2]


def test_a_checkin_racing_a_move_of_its_venue_sees_all_of_one_place(api, other):
    places = [ABC["A"], {"lat": 35.68, "lon": 139.76}]
    api.put_venues()
    for round_ in range(12):
        race((api.check_in, "u", "A", MONDAY + round_), (other.put_venues, {"A": places[round_ % 2]}))
    visits = api.database.snapshot(read_history, "u")[1]
    assert set(visits[["lat", "lon", "offset"]].tolist()) <= {(40.75, -73.99, -5 * HOUR), (35.68, 139.76, 9 * HOUR)}
