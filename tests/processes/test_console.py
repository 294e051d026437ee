import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from app.db.database import Database
from app.demo import load_city
from app.settings import Settings
from benchmarks.rig.cara import ADMIN_KEY, API_KEY, Replica, environment
from tests.api import MONDAY, small_city
from tests.conftest import missing

HOSTILE = "<img src=x onerror=alert(1)>"
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")):
        missing("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="module")
def replica(tmp_path_factory):
    home = tmp_path_factory.mktemp("console")
    load_city(Database.migrated(Settings(home=home)), small_city())
    with Replica(environment(home)) as replica:
        replica.call("PUT", "/venues/hostile", {"lat": 52.48, "lon": -1.9, "name": HOSTILE, "category": HOSTILE})
        replica.call(
            "POST",
            "/checkins/batch",
            {"checkins": [{"user": HOSTILE, "venue": "hostile", "time": MONDAY - at * 86_400} for at in range(5)]},
        )
        yield replica


@pytest.fixture
def page(browser):
    """Fails the test on a script error, a dialog or a breach of the content security policy."""
    page, trouble = browser.new_page(), []
    page.on("pageerror", trouble.append)
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    page.on("console", lambda message: "Content Security Policy" in message.text and trouble.append(message.text))
    yield page
    page.close()
    assert trouble == []


def answer_to(page, action, path="recommendations"):
    with page.expect_response(lambda response: f"/{path}?" in response.url) as caught:
        action()
    answer = caught.value.json()
    expect(page.locator("#items h3")).to_have_text([item["name"] for item in answer.get("items", answer.get("stops"))])
    return caught.value.url


def test_exploring_by_mouse_and_keyboard(page, replica):
    answer_to(page, lambda: page.goto(f"{replica.url}/#key={ADMIN_KEY}"))
    assert ADMIN_KEY not in page.url
    expect(page.locator(".pin")).to_have_count(10)
    answer_to(page, page.get_by_label("New", exact=True).check)
    expect(page.locator(".pin.new")).to_have_count(10)

    before = page.locator("#when-text").inner_text()
    answer_to(page, lambda: page.get_by_label("When").press("PageUp"))
    assert page.locator("#when-text").inner_text() != before
    you = page.locator("#map .you")
    assert "lat=" in answer_to(page, lambda: you.press("ArrowUp"))
    assert "lat=" not in answer_to(page, page.get_by_role("button", name="Reset position").click)
    assert "lat=" in answer_to(
        page,
        lambda: you.drag_to(
            page.locator("#map"), source_position={"x": 4, "y": 22}, target_position={"x": 99, "y": 200}, force=True
        ),
    )

    answer_to(page, page.get_by_label("Itinerary").check, "itineraries")
    expect(page.locator(".pin")).to_have_count(5)
    user = f"/users/{page.get_by_label('User').input_value()}"
    count = replica.call("GET", user)["checkins"]
    answer_to(page, page.get_by_role("button", name="Check in at").first.click, "itineraries")
    assert replica.call("GET", user)["checkins"] == count + 1
    answer_to(page, lambda: page.keyboard.press("Enter"), "itineraries")
    assert replica.call("GET", user)["checkins"] == count


def test_hostile_names_stay_text_on_a_phone(page, replica):
    page.set_viewport_size({"width": 360, "height": 740})
    answer_to(page, lambda: page.goto(f"{replica.url}/#key={API_KEY}"))
    page.get_by_label("User").fill(HOSTILE)
    answer_to(page, lambda: page.get_by_label("User").press("Enter"))
    page.locator("#items > li").first.hover()
    expect(page.locator(".leaflet-tooltip")).to_have_text(HOSTILE)
    assert page.locator("img[src=x]").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert "default-src 'none'; script-src 'self';" in replica.http.get("/").headers["Content-Security-Policy"]


def test_training_and_rolling_back(page, replica):
    first = replica.retrain(epochs=1)["model"]
    replica.call("GET", "/recommendations", user="u1", k=500)
    replica.call("POST", "/checkins", {"user": "u1", "venue": "v1"})
    page.goto(f"{replica.url}/#key={ADMIN_KEY}")
    page.get_by_role("link", name="Operate").click()
    expect(page.locator("#counts dd").first).to_have_text("498")
    expect(page.locator("#hit-rates tbody tr")).to_contain_text(["100%"])

    page.get_by_role("button", name="Retrain").click()
    expect(page.locator("#job")).to_contain_text("Running")
    page.get_by_role("button", name="Cancel job").click()
    expect(page.locator("#job")).to_contain_text("cancelled")
    replica.retrain(epochs=1)
    page.get_by_role("button", name="Roll back").click()
    expect(page.locator("#versions li", has_text="Live")).to_contain_text(first)
    assert replica.call("GET", "/readyz")["model"] == first


def test_wrong_keys_no_data_and_no_service(page, env):
    with Replica(env, "serve", "--no-worker") as empty:
        page.goto(empty.url)
        for key, shown in (("wrong", "That key was refused"), (API_KEY, "There are no venues yet")):
            page.get_by_label("Key").fill(key)
            page.keyboard.press("Enter")
            expect(page.get_by_text(shown)).to_be_visible()
        page.get_by_role("link", name="Operate").click()
        expect(page.get_by_text("needs the admin key")).to_be_visible()
    page.get_by_role("link", name="Explore").click()
    expect(page.get_by_text("cannot be reached")).to_be_visible()


def test_the_api_reference_can_be_authorised_offline(page, replica):
    elsewhere = []
    page.on("request", lambda request: request.url.startswith((replica.url, "data:")) or elsewhere.append(request.url))
    page.goto(f"{replica.url}/docs")
    page.get_by_role("button", name="Authorize").first.click()
    expect(page.locator(".auth-container input")).to_be_visible()
    assert elsewhere == []
