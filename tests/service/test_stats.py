import time

from sqlalchemy import update

from app.db.tables import answers
from app.transfer.commands import import_paths
from ml.files.options import Options
from tests.api import DAY, MONDAY


def by_surface(api):
    return {row["surface"]: row for row in api.ok("GET", "/admin/stats")["surfaces"]}


def hits(row):
    return row["answers"], row["followed"], row["hits"]


def age_answers(api, days):
    api.service.answers.flush()
    api.database.write(lambda db: db.execute(update(answers).values(created=answers.c.created - days * DAY * 10**6)))


def test_the_hit_rate_counts_the_next_checkin_by_day_and_version(api):
    version = api.with_trained_abc().ask("unfollowed")["model"]
    for user, listed, went in (("regular0", "cafe", "A"), ("regular1", "cafe", "B"), ("newcomer", "bar", "B")):
        api.ask(user, category=listed)
        api.check_in_all([(user, went, time.time()), (user, "C", time.time() + 1)])
    api.ask("regular2", time=MONDAY - DAY)
    api.check_in("regular2", "A")
    [row] = api.ok("GET", "/admin/stats")["hit_rates"]
    assert (row["model"], *hits(row), row["hit_rate"]) == (version, 5, 3, 2, 2 / 3)

    api.ok("DELETE", "/users/regular1")
    assert api.ok("GET", "/admin/stats")["hit_rates"][0]["hit_rate"] == 1
    age_answers(api, 36)
    api.service.answers.prune()
    assert api.ok("GET", "/admin/stats", days=100)["hit_rates"] == []


def test_a_checkin_follows_one_answer_on_each_surface_however_many_refreshes(api):
    api.put_venues()
    for _ in range(9):
        api.ask("u", category="bar")
    api.ask("u", category="cafe")
    api.ask("u", surface="outing", category="bar")
    api.check_in("u", "A")
    assert {name: hits(row) for name, row in by_surface(api).items()} == {None: (10, 1, 1), "outing": (1, 1, 0)}


def test_old_history_and_unlogged_checkins_follow_no_answer(api, tmp_path):
    api.put_venues().ask("u")
    age_answers(api, 10)
    before = api.ok("GET", "/admin/stats")["hit_rates"]
    api.check_in("u", "A", time.time() - 300 * DAY)
    # Later than the answer, but it comes five days late.
    (tmp_path / "old.csv").write_text(f"user,venue,time\nu,B,{time.time() - 5 * DAY:.0f}\n")
    import_paths(api.database, [tmp_path / "old.csv"], Options(), False, tmp_path / "rejected.csv")
    api.check_in("u", "C", log=False)
    api.ask("u", log=False)
    assert len(api.history("u")) == 3
    assert api.ok("GET", "/admin/stats")["hit_rates"] == before
    assert hits(before[0]) == (1, 0, 0)


def test_a_checkin_from_earlier_today_does_not_follow_a_later_answer(embedded):
    embedded.put_venues().ask("u")
    embedded.check_in("u", "A", time.time() - 600)
    assert hits(by_surface(embedded)[None]) == (1, 0, 0)


def test_a_surface_gets_its_credits_its_share_of_new_places_and_its_coverage(api):
    api.put_venues().check_in("u", "A", MONDAY)
    answer = api.ask("u", surface="outing", category="cafe")["id"]
    api.ask("other", surface="outing", category="cafe", exclude="A")
    api.ask("other", category="nothing")
    for user, venue, type_ in (("u", "C", "click"), ("u", "A", "click"), ("u", "C", "save")):
        api.ok("POST", "/events", {"user": user, "venue": venue, "type": type_, "answer": answer})
    # Not that answer's user, and not one of its venues.
    for user, venue in (("other", "C"), ("u", "B")):
        api.ok("POST", "/events", {"user": user, "venue": venue, "type": "order", "answer": answer})
    api.check_in("u", "C", answer=answer)

    figures = by_surface(api)
    expected = {"users": 2, "new_share": 2 / 3, "venues_shown": 2, "coverage": 2 / 3}
    assert {name: figures["outing"][name] for name in expected} == expected
    assert figures["outing"]["credited"] == {"checkin": 1, "click": 2, "save": 1}
    assert (figures[None]["venues_shown"], figures[None]["new_share"], figures[None]["credited"]) == (0, None, {})
