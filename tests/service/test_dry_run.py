"""A retrain that is only a trial."""

from app.jobs import store


def test_a_dry_run_does_not_put_off_a_scheduled_retrain(embedded):
    embedded.put_venues()
    embedded.check_in("u1", embedded.ok("GET", "/venues")["items"][0]["id"])
    for request, still_due in (({"dry_run": True}, True), ({"dry_run": False}, False)):
        job = embedded.ok("POST", "/admin/retrain", request)
        embedded.ok("DELETE", f"/admin/jobs/{job['id']}")
        assert embedded.database.read(store.is_due, 24, None) is still_due
