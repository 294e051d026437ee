import pytest

from app.transfer.commands import export_to, import_paths
from benchmarks.rig.cara import ADMIN_KEY
from cara_client import CaraApiError, Client
from ml.files.options import Options
from tests.api import ABC
from tests.service.questions import race
from tests.service.test_client import Losing
from tests.service.test_experiments import PATH as TRIAL
from tests.service.test_experiments import TWO, begin

PATH = "/admin/surfaces/home"


def save(api, tag, k):
    return api.put(PATH, json={"parameters": {"k": k}}, headers={"If-Match": tag})


def test_a_stale_save_or_deletion_is_refused(api, other):
    first = api.put_venues().put(PATH, json={"boosts": [{"filter": "kind = 'drink'", "factor": 2}]}).headers["ETag"]
    assert other.get(PATH).headers["ETag"] == first
    assert {each["name"]: each["etag"] for each in other.ok("GET", "/admin/surfaces")["items"]}["home"] == first

    saved, stale = sorted(race((save, api, first, 1), (save, other, first, 2)), key=lambda each: each.status_code)
    assert (saved.status_code, stale.status_code) == (200, 412)
    assert (stale.json()["error"]["code"], stale.json()["error"]["field"]) == ("stale", "If-Match")
    assert api.ok("GET", PATH) == saved.json()
    assert api.delete(PATH, headers={"If-Match": first}).status_code == 412
    # A proxy that compresses an answer weakens its tag.
    assert save(api, f"{first}, W/{saved.headers['ETag']}", 3).status_code == 200
    assert save(api, "", 4).status_code == 412
    before_promotion = save(api, "*", 4).headers["ETag"]

    begin(api, surface="home")
    assert "warnings" not in api.ok("POST", f"{TRIAL}/stop", {"promote": "next"})
    assert save(other, before_promotion, 5).status_code == 412

    last = api.get(PATH)
    assert api.delete(PATH, headers={"If-Match": last.headers["ETag"]}).status_code == 204
    for tag in (last.headers["ETag"], "*"):
        assert "deleted" in save(other, tag, 6).json()["error"]["message"]
        assert other.delete(PATH, headers={"If-Match": tag}).status_code == 412
    assert api.put(PATH, json=last.json() | {"etag": first}).status_code == 201


@pytest.mark.parametrize("edit", ["saved", "promoted"])
def test_an_edit_under_a_running_experiment_marks_its_result(embedded, start, tmp_path, edit):
    api = embedded.put_venues()
    begin(api, name="earlier", surface="outing")
    api.ok("POST", "/admin/experiments/earlier/stop")
    begin(api, surface="outing")
    assert "warnings" not in api.ok("PUT", "/admin/surfaces/outing", api.ok("GET", "/admin/surfaces/outing"))
    assert "warnings" not in api.ok("PUT", "/admin/surfaces/discover", {})
    assert api.ok("GET", TRIAL)["surface_edited"] is None

    if edit == "saved":
        [warning] = api.ok("PUT", "/admin/surfaces/outing", {"rest_days": 1})["warnings"]
    else:
        [warning] = api.ok("POST", "/admin/experiments/earlier/stop", {"promote": "next"})["warnings"]
    assert "'trial'" in warning
    assert api.ok("GET", "/admin/experiments/earlier")["surface_edited"] is None
    result = api.ok("POST", f"{TRIAL}/stop")
    assert result["surface_edited"][:10] in result["warnings"][0]

    export_to(api.database, tmp_path / "export")
    restored = start(home=tmp_path / "restored")
    import_paths(restored.database, [tmp_path / "export"], Options(), False, tmp_path / "rejected.csv")
    assert restored.ok("GET", TRIAL)["warnings"] == result["warnings"]


def test_a_name_that_no_venue_has_is_saved_with_the_nearest(embedded):
    api = embedded.put_venues({"A": ABC["A"] | {"attributes": {"partner": True, "price": 2}}})
    boosts = [{"filter": "partnr = true", "factor": 2}]
    saved = api.ok("PUT", PATH, {"parameters": {"filter": "prize < 3", "category": "caffe"}, "boosts": boosts})
    assert [text.rpartition(" ")[2] for text in saved["warnings"]] == ["'cafe'?", "'price'?", "'partner'?"]
    assert api.ok("GET", PATH)["boosts"] == boosts
    assert api.ok("PUT", PATH, saved) == saved
    [warning] = begin(api, variants=[TWO[0], {"name": "b", "boosts": boosts}])["warnings"]
    assert "'partner'?" in warning


def test_the_client_tells_its_own_lost_save_from_another_persons(embedded, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    with Client("http://testserver", ADMIN_KEY, transport=Losing(embedded)) as client:
        first = client.put_surface("home")["etag"]
        second = client.put_surface("home", parameters={"k": 2}, if_match=first)["etag"]
        with pytest.raises(CaraApiError, match="has changed"):
            client.put_surface("home", parameters={"k": 3}, if_match=first)
        with pytest.raises(CaraApiError, match="has changed"):
            client.delete_surface("home", if_match=first)
        client.delete_surface("home", if_match=second)
    embedded.refused(404, "GET", PATH)
