"""The console on a catalogue with no check-ins: categories, place types, what a search meant, and picking likes."""

import re
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from benchmarks.rig.cara import ADMIN_KEY, API_KEY, Replica, environment
from tests.processes.console import HOSTILE, PHONE, answer_to, fits_a_phone

AWKWARD = f"Qux/../50%?#{HOSTILE}"
UNKNOWN = {"Bakkerry": 5, "Zorp": 4, AWKWARD: 3, "..": 2}
UNDERSTOOD = {"Pub": 9, "Supermarket": 7, "Pizzeria": 6, "Bäckerei": 1}


@pytest.fixture(scope="module")
def replica(tmp_path_factory):
    venues = [
        {"id": f"{rank}-{at}", "name": f"No. {rank}{at}", "category": category, "lat": 52.48 + at / 999, "lon": -1.9}
        for rank, (category, count) in enumerate((UNKNOWN | UNDERSTOOD).items())
        for at in range(count)
    ]
    with Replica(environment(tmp_path_factory.mktemp("types")), "serve", "--no-worker") as replica:
        assert replica.call("POST", "/venues/batch", {"venues": venues})["rejected"] == []
        yield replica


@pytest.fixture
def operate(page, replica):
    """Open Operate on a phone, and take back the test's corrections afterwards."""
    page.set_viewport_size(PHONE)
    page.goto(f"{replica.url}/#key={ADMIN_KEY}")
    page.get_by_role("link", name="Operate").click()
    expect(page.locator("#categories-summary")).to_have_text("Not understood: 4 of 8.")
    yield
    for category in corrections(replica):
        replica.call("DELETE", f"/admin/categories/{quote(category, safe='')}_")


def corrections(replica):
    items = replica.call("GET", "/categories")["items"]
    return {item["category"]: item["place_type"] for item in items if item["corrected"]}


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


@pytest.mark.usefixtures("operate")
def test_unknown_categories_are_corrected_in_a_click_and_undone(page, replica):
    meanings = page.locator("#categories .meaning")
    expect(page.locator("#categories h3")).to_have_text(list(UNKNOWN))
    expect(page.locator("#categories .title span")).to_have_text([f"{count} venues" for count in UNKNOWN.values()])

    button(page, "Bakery: Bakkerry").dblclick()
    expect(button(page, "Undo: Bakkerry")).to_be_focused()
    box = page.get_by_label("Find a type for Zorp")
    box.fill("qqqqq")
    expect(page.get_by_text("No type matches")).to_be_visible()
    box.fill("conveni")
    expect(page.locator(".type-results button").first).to_contain_text("Convenience Store")
    assert fits_a_phone(page)
    box.press("ArrowDown")
    page.keyboard.press("Enter")
    button(page, f"A home (private): {AWKWARD}").click()
    button(page, "A home (private): ..").click()
    names = ["Bakery", "Convenience Store", "Home (private)", "Home (private)"]
    expect(meanings).to_have_text([f"Corrected to {name}" for name in names])
    expect(page.locator("#categories-summary")).to_have_text("Every category is understood.")
    others = {"Zorp": "shop/convenience", AWKWARD: "group/home", "..": "group/home"}
    assert corrections(replica) == {"Bakkerry": "shop/bakery", **others}
    assert replica.call("GET", "/venues/2-0")["private"] is True
    assert page.locator("img[src=x]").count() == 0

    button(page, "Undo: Bakkerry").press("Enter")
    expect(button(page, "Bakery: Bakkerry")).to_be_focused()
    expect(page.locator("#categories-summary")).to_have_text("Not understood: 1 of 8.")
    assert corrections(replica) == others


@pytest.mark.usefixtures("operate")
def test_any_category_is_found_and_undo_restores_an_earlier_correction(page, replica):
    def change_to(name):
        button(page, "Change: Bäckerei").press("Enter")
        page.keyboard.type(name)
        page.locator(".type-results button", has_text=name).first.click()
        expect(meaning).to_have_text(f"Corrected to {name}")

    meaning = page.locator("#categories .meaning")
    page.get_by_label("Find any category").fill("nothing like it")
    expect(page.get_by_text("No category matches")).to_be_visible()
    page.get_by_label("Find any category").fill("BACKER")
    expect(meaning).to_have_text("Taken for Bakery")
    change_to("Museum")
    change_to("Library")
    button(page, "Undo: Bäckerei").click()
    expect(meaning).to_have_text("Corrected to Museum")
    assert corrections(replica) == {"Bäckerei": "tourism/museum"}

    page.route("**/admin/categories/*", lambda route: route.abort(), times=1)
    button(page, "Remove correction: Bäckerei").click()
    expect(page.locator("#categories").get_by_role("alert")).to_contain_text("cannot be reached")
    button(page, "Remove correction: Bäckerei").click()
    expect(meaning).to_have_text("Taken for Bakery")
    assert corrections(replica) == {}


@pytest.mark.usefixtures("operate")
def test_thousands_of_categories_come_a_few_at_a_time(page):
    unknown = {"kind": "other", "place_type": None, "corrected": False, "suggestion": None, "venues": 1}
    items = [{"category": f"c{number}", **unknown} for number in range(5000, 0, -1)]
    page.route("**/categories?*", lambda route: route.fulfill(json={"items": items}))
    page.reload()
    names = page.locator("#categories h3")
    button(page, "Show more (4,995 left)").press("Enter")
    expect(names).to_have_text([item["category"] for item in items[:25]])
    expect(page.locator("#categories > li").nth(5)).to_be_focused()
    page.get_by_label("Find any category").fill("c4")
    expect(names).to_have_text(["c4", "c4999", "c4998", "c4997", "c4996"])


def test_the_api_key_is_offered_no_corrections(page, replica):
    page.goto(f"{replica.url}/#key={API_KEY}")
    page.get_by_role("link", name="Operate").click()
    expect(page.get_by_text("needs the admin key")).to_be_visible()
    expect(page.locator("#category-card")).to_be_hidden()


def test_exploring_by_place_type_and_without_errands(page, replica):
    def facts():
        texts = page.locator("#items .about > .muted").all_inner_texts()
        return {re.split(r" · [\d.]+ k?m", text)[0] for text in texts}

    page.set_viewport_size(PHONE)
    answer_to(page, lambda: page.goto(f"{replica.url}/#key={API_KEY}"))
    answer_to(page, lambda: page.get_by_label("Surface", exact=True).select_option("None"))
    page.get_by_text("Kinds and filters").click()
    types = page.get_by_role("group", name="Place types")
    commonest = [item["name"] for item in replica.call("GET", "/place-types")["items"] if item["parent"]]
    expect(types.locator(".chips label")).to_have_text(commonest[:8])
    answer_to(page, lambda: types.get_by_label("Supermarket").press("Space"))
    assert facts() == {"Supermarket"}
    types.get_by_role("searchbox").fill("bakery")
    expect(types.locator(".chips label")).to_have_text(["Supermarket", "Bakery"])
    assert answer_to(page, types.get_by_label("Bakery").check)["place_type"] == ["shop/supermarket", "shop/bakery"]
    asked = answer_to(page, lambda: page.locator("#errands").select_option("Leave out"))
    assert (asked["errands"], facts()) == (["false"], {"Bäckerei · Bakery"})
    assert fits_a_phone(page)

    assert answer_to(page, page.reload) == asked
    expect(page.locator("#filter-count")).to_have_text("3 set")
    page.get_by_text("Kinds and filters").click()
    assert not {"place_type", "errands"} & set(answer_to(page, button(page, "Clear").click))


@pytest.mark.usefixtures("operate")
def test_a_surface_keeps_its_place_types_and_errands(page, replica):
    def saved():
        button(page, "Save").click()
        expect(button(page, "Edit pints")).to_be_focused()
        return replica.call("GET", "/admin/surfaces/pints")["parameters"]

    editor = page.locator("#surface-editor")
    replica.call("PUT", "/admin/surfaces/pints", {"parameters": {"place_type": ["tourism/museum"], "k": 3}})
    button(page, "Edit pints").click()
    expect(editor.get_by_label("Museum")).to_be_checked()
    editor.get_by_role("searchbox").fill("pub")
    page.keyboard.press("Enter")
    editor.get_by_label("Pub", exact=True).check()
    editor.get_by_label("Errands").select_option("Leave out")
    assert fits_a_phone(page)
    assert saved() == {"place_type": ["tourism/museum", "amenity/pub"], "errands": False, "k": 3}
    expect(page.locator("#surfaces")).to_contain_text("place_type: Museum, Pub")

    button(page, "Edit pints").click()
    expect(editor.get_by_label("Errands")).to_have_value("false")
    editor.get_by_label("Errands").select_option("Default")
    for name in ("Museum", "Pub"):
        editor.get_by_label(name, exact=True).uncheck()
    assert saved() == {"k": 3}


@pytest.mark.usefixtures("operate")
def test_the_new_share_is_kept_by_a_surface_and_asked_for_in_explore(page, replica):
    replica.call("PUT", "/admin/surfaces/fresh", {"parameters": {"new_share": 0.25}})
    button(page, "Edit fresh").click()
    share = page.locator("#surface-editor").get_by_label("New share")
    expect(share).to_have_value("0.25")
    share.fill("2")
    button(page, "Save").click()
    expect(share).to_be_focused()
    expect(share).to_have_attribute("aria-invalid", "true")
    share.fill("0")
    assert fits_a_phone(page)
    share.press("Enter")
    expect(button(page, "Edit fresh")).to_be_focused()
    assert replica.call("GET", "/admin/surfaces/fresh")["parameters"] == {"new_share": 0}

    assert "new_share" not in answer_to(page, page.get_by_role("link", name="Try fresh").click)
    page.get_by_text("Kinds and filters").click()
    page.locator("#new-share").fill("0.7")
    asked = answer_to(page, lambda: page.keyboard.press("Enter"))
    assert asked["new_share"] == ["0.7"]
    expect(page.locator("#warnings li")).to_have_count(0)
    assert fits_a_phone(page)
    assert answer_to(page, page.reload) == asked


def test_a_search_says_what_it_was_understood_as(page, replica):
    understood = page.locator("#understood")
    answer_to(page, lambda: page.goto(f"{replica.url}/#key={API_KEY}"))
    expect(understood).to_be_hidden()
    answer_to(page, lambda: page.get_by_label("Search", exact=True).fill("piza near me"))
    expect(understood).to_have_text(
        "Read “piza” as “pizza”. Searched for “pizza”, taken for the type Pizza. Ignored “near me”."
    )
    answer_to(page, lambda: page.get_by_label("Search", exact=True).fill(""))
    expect(understood).to_be_hidden()


def stored_users(replica):
    return [user["id"] for user in replica.call("GET", "/users")["items"]]


def test_a_visitor_picks_likes_by_keyboard_on_a_phone_and_sees_what_moved(page, replica):
    def liked():
        return replica.call("GET", "/users/console-visitor")["likes"]["place_types"]

    names = page.locator("#items h3")
    # At lunchtime the pizzerias are first already, and liking them would move nothing.
    page.clock.set_fixed_time("2026-01-14T15:10:00Z")
    page.set_viewport_size(PHONE)
    answer_to(page, lambda: page.goto(f"{replica.url}/#key={API_KEY}"))
    asked = answer_to(page, lambda: page.get_by_label("Surface", exact=True).select_option("None"))
    assert (asked["user"], asked["lon"]) == (["console-visitor"], ["-1.9"])
    assert float(asked["lat"][0]) == pytest.approx(52.482, abs=0.001)
    assert stored_users(replica) == []
    expect(page.locator("#like-toggles button")).to_have_text(["Pub", "Restaurant", "Pizza", "Bakery"])

    before = names.all_inner_texts()
    answer_to(page, lambda: button(page, "Pizza").press("Space"))
    expect(button(page, "Pizza")).to_be_focused()
    expect(button(page, "Pizza")).to_have_attribute("aria-pressed", "true")
    after = names.all_inner_texts()
    assert after != before
    for at, name in enumerate(after):
        marks = page.locator("#items > li").nth(at).locator(".move").all_inner_texts()
        if name not in before:
            assert marks == ["↑ Came in"]
        elif (was := before.index(name)) == at:
            assert marks == []
        else:
            assert marks == [f"{'↑' if was > at else '↓'} Was {was + 1}"]
    expect(page.locator("#moved")).to_contain_text(f"Liked: Pizza. {len(set(after) - set(before))} venue")

    box = page.get_by_label("Find more to like")
    box.fill("supermarket")
    expect(page.get_by_text("No type matches")).to_be_visible()
    box.fill("bakery")
    expect(page.locator("#more-likes button").first).to_contain_text("Bakery")
    assert fits_a_phone(page)
    box.press("Enter")
    answer_to(page, lambda: page.keyboard.press("Enter"))
    expect(button(page, "Bakery")).to_be_focused()
    assert liked() == ["cuisine/pizza", "shop/bakery"]

    # Two picks in one moment must both be kept.
    page.locator("#like-toggles button").evaluate_all("([pub, , pizza]) => { pub.click(); pizza.click(); }")
    expect(page.locator("#moved")).to_contain_text("No longer liked: Pizza.")
    assert liked() == ["shop/bakery", "amenity/pub"]
    answer_to(page, page.reload)
    expect(page.locator("#like-toggles [aria-pressed=true]")).to_have_text(["Pub", "Bakery"])
    answer_to(page, button(page, "Erase the visitor").click)
    assert (stored_users(replica), names.all_inner_texts()) == ([], before)


@pytest.mark.parametrize(("now", "shown"), [("02:10", "14 Jan 2026, 12:00"), ("15:10", "14 Jan 2026, 16:00")])
def test_the_visitor_starts_in_an_hour_unless_that_is_at_night(page, replica, now, shown):
    page.clock.set_fixed_time(f"2026-01-14T{now}:00Z")
    answer_to(page, lambda: page.goto(f"{replica.url}/#key={API_KEY}"))
    expect(page.locator("#when-text")).to_contain_text(shown)


def test_a_real_users_likes_change_only_after_asking_and_keep_the_rest(page, replica):
    def profile():
        user = replica.call("GET", path)
        return {part: user[part] for part in given}

    path = f"/users/{quote(HOSTILE, safe='')}"
    given = {
        "likes": {"categories": ["Zorp"], "venues": ["0-0"], "place_types": ["tourism/museum"]},
        "dislikes": {"categories": ["Supermarket"]},
        "home": {"lat": 52.48, "lon": -1.9},
    }
    replica.call("PUT", path, given)
    try:
        answer_to(page, lambda: page.goto(f"{replica.url}/#key={API_KEY}"))
        page.get_by_label("User").fill(HOSTILE)
        assert "lat" not in answer_to(page, lambda: page.get_by_label("User").press("Enter"))
        expect(page.locator("#like-toggles [aria-pressed=true]")).to_have_text(["Museum"])
        button(page, "Pub").dblclick()
        expect(page.locator("#likes .confirm")).to_contain_text(f"changes the stored likes of {HOSTILE}")
        button(page, "Leave them").click()
        assert profile() == given

        # The user's own app changes the profile while the console shows it.
        given["home"] = {"lat": 52.485, "lon": -1.9}
        replica.call("PUT", path, given)
        button(page, "Pub").click()
        answer_to(page, button(page, "Change their likes").click)
        given["likes"]["place_types"].append("amenity/pub")
        assert profile() == given

        page.route("**/users/*", lambda route: route.abort(), times=1)
        button(page, "Pizza").click()
        expect(page.locator("#toast")).to_contain_text("cannot be reached")
        expect(button(page, "Pizza")).to_have_attribute("aria-pressed", "false")
        assert answer_to(page, button(page, "Try as a visitor").click)["user"] == ["console-visitor"]
        assert stored_users(replica) == [HOSTILE]
    finally:
        replica.call("DELETE", path)
