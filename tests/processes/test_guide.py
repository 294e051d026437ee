"""Runs the shell and Python blocks of docs/guide.md, in order, on a simulated city. Each section has a test."""

import io
import json
import os
import re
import subprocess
import time
import warnings
from contextlib import ExitStack, chdir, redirect_stdout
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace
from unittest import mock
from zoneinfo import ZoneInfo

import pytest

from benchmarks.rig.cara import CARA, Replica, environment
from cara_client import CaraWarning
from ml.simulation.city import ZONE, simulate_city

GUIDE = Path(__file__).parents[2] / "docs" / "guide.md"
NOT_RUN = {"Install"}
SERVE = "cara serve &\n"
QUICKER = {"cara train": "cara train --epochs 1 --force", "cara evaluate db": "cara evaluate db --models training,pop"}
NOT_OUTINGS = {"Office", "Station", "Home"}


class Reader(ExitStack):
    """Someone who follows the guide with one shell and one Python session."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.env = environment(folder / "home", api_key=None, admin_key=None)
        self.env |= {"PATH": f"{CARA.parent}{os.pathsep}{os.environ['PATH']}", "no_proxy": "*", "OMP_NUM_THREADS": "1"}
        self.server = Replica(self.env, "serve", "--no-worker")
        self.names = {}

    def follow(self, section):
        """What each block printed, and the Python names as the section leaves them."""
        printed = []
        for language, code in re.findall(r"^```(sh|python)\n(.*?)^```", section, re.MULTILINE | re.DOTALL):
            run = self.shell if language == "sh" else self.python
            printed.append(run(code.replace("http://127.0.0.1:8000", self.server.url)))
        return SimpleNamespace(**self.names, printed=printed, folder=self.folder)

    def shell(self, code):
        script = code.replace(SERVE, "")
        for slow, quick in QUICKER.items():
            script = script.replace(slow, quick)
        script = f'curl() {{ command curl -sS --fail-with-body "$@"; }}\n{script}env -0 > exported'
        done = subprocess.run(
            ["bash", "-ec", script], cwd=self.folder, env=self.env, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, code + done.stdout + done.stderr
        self.env |= dict(pair.split("=", 1) for pair in (self.folder / "exported").read_text().split("\0")[:-1])
        if SERVE in code:
            self.enter_context(self.server)
        return done.stdout

    def python(self, code):
        with mock.patch.dict(os.environ, self.env), redirect_stdout(io.StringIO()) as out, warnings.catch_warnings():
            warnings.simplefilter("error", CaraWarning)
            with chdir(self.folder):
                exec(code, self.names)
        return out.getvalue()


def write_files(city, folder):
    (folder / "venues.jsonl").write_text("".join(f"{json.dumps(venue)}\n" for venue in city.venues))
    rows = [
        f"{user};{venue};{datetime.fromtimestamp(when, ZoneInfo(ZONE)):%d/%m/%Y %H:%M}\n"
        for user, venue, when in city.checkins
    ]
    (folder / "visits.csv").write_text("".join(["loyalty_no;place_id;visited_at\n", *rows]))


def ids(*answers):
    return [item["venue"] for answer in answers for item in answer["items"]]


@pytest.fixture(scope="module")
def city():
    return simulate_city(until=time.time(), users=40, days=21)


@pytest.fixture(scope="module")
def venues(city):
    return {venue["id"]: venue for venue in city.venues}


@pytest.fixture(scope="module")
def guide(city, tmp_path_factory):
    """By heading, what came of each section."""
    folder = tmp_path_factory.mktemp("guide")
    write_files(city, folder)
    sections = dict(section.split("\n", 1) for section in GUIDE.read_text().split("\n## ")[1:])
    with Reader(folder) as reader:
        yield {heading: reader.follow(text) for heading, text in sections.items() if heading not in NOT_RUN}


def test_the_import_takes_every_venue_and_counts_the_homes(guide, venues):
    [printed] = guide["Import"].printed
    assert "Dry run, nothing stored" in printed
    assert f"Venues: {len(venues)} read, {len(venues)} new." in printed
    assert "Private venues: 40." in printed
    assert "Warning" not in printed


def test_the_trained_model_gives_the_first_answer(guide):
    answer = json.loads(guide["Serve"].printed[-1])
    assert f"Model version {answer['model']} is live" in guide["Train"].printed[0]
    assert (answer["source"], len(answer["items"]), answer["warnings"]) == ("model", 3, [])


def test_the_back_end_checks_in_and_lists_kinds(guide):
    section = guide["Connect your back end"]
    assert next(section.cara.checkins("u1"))["venue"] == "v1"
    assert {"Cafe drink 90", "Home home 40"} <= set(section.printed[0].splitlines())


def test_the_home_screen_has_open_outings(guide):
    items = guide["The home screen"].now["items"]
    assert len(items) == 5
    assert not {item["category"] for item in items} & NOT_OUTINGS
    assert False not in [item["open"] for item in items]


def test_the_home_screens_second_row_follows_its_surface(guide, venues):
    section = guide["The home screen"]
    items = section.untried["items"]
    assert len(items) == 5
    assert {item["kind"] for item in items} <= {"food", "drink"}
    assert not any(item["visited"] for item in items)
    everything = section.cara.recommend("u1", surface="try-next", k=500)
    partners = [id_ for id_ in ids(everything) if venues[id_]["attributes"]["partner"]]
    assert partners
    assert [item["venue"] for item in everything["items"] if item["boosted"]] == partners


def test_the_search_pages_hold_cheap_vegetarian_ramen(guide, venues):
    section = guide["The search page"]
    found = ids(section.first_page, section.second_page)
    assert len(set(found)) == 10
    for venue in map(venues.get, found):
        assert "Ramen Restaurant" in venue["categories"]
        assert venue["attributes"]["price"] <= 2
        assert venue["attributes"]["diet:vegetarian"] == "yes"


def test_the_apps_own_hits_come_in_the_users_order(guide):
    section = guide["The search page"]
    assert sorted(ids(section.ranking)) == ["v1", "v2", "v3"]
    scores = [item["score"] for item in section.ranking["items"]]
    assert scores == sorted(scores, reverse=True)
    assert f"# {section.ranking['skipped']}\n" in GUIDE.read_text()


def test_the_venue_page_has_other_cafes_and_places_to_go_next(guide):
    section = guide["The venue page"]
    assert [item["category"] for item in section.more_like_this["items"]] == ["Cafe"] * 4
    assert len(ids(section.where_next)) == 4
    assert not {item["category"] for item in section.where_next["items"]} & NOT_OUTINGS
    assert "v1" not in ids(section.more_like_this, section.where_next)


def test_the_map_has_every_outing_in_view(guide, city):
    section = guide["The map"]
    west, south, east, north = section.view
    in_view = [venue for venue in city.venues if west <= venue["lon"] <= east and south <= venue["lat"] <= north]
    outings = {venue["id"] for venue in in_view if venue["category"] not in NOT_OUTINGS}
    assert 10 < len(outings) < len(in_view)
    assert set(ids(section.pins)) == outings


def test_a_newcomers_picks_make_their_first_list(guide):
    section = guide["Pick what you like"]
    assert {"Museum", "Park", "Pub"} <= set(section.choices)
    assert not set(section.choices) & NOT_OUTINGS
    picked = [item for item in section.welcome["items"] if item["category"] in {"Museum", "Park"}]
    assert len(picked) >= 3
    assert all("liked_category" in [reason["code"] for reason in item["reasons"]] for item in picked)
    assert "Pub" not in [item["category"] for item in section.welcome["items"]]


def test_a_hide_and_a_save_change_the_next_list(guide):
    section = guide["Pick what you like"]
    assert section.dull["venue"] not in ids(section.refreshed)
    assert ids(section.refreshed)[0] == section.tempting["venue"]


def test_the_digest_has_untried_places_for_everyone_and_others_next_week(guide, city):
    section = guide["A weekly digest"]
    digests = {row["user"]: row for row in map(json.loads, (section.folder / "digest.jsonl").read_text().splitlines())}
    visits = {(user, venue) for user, venue, _ in city.checkins}
    assert digests.keys() == {user for user, _ in visits} | {"newcomer"}
    assert {len(ids(digest)) for digest in digests.values()} == {5}
    assert not {(user, venue) for user, digest in digests.items() for venue in ids(digest)} & visits
    assert section.printed[1].count(" might try ") == len(digests)
    assert ids(digests["u2"]) == ids(section.cara.recommend("u2", surface="discover", k=5))
    next_week = section.cara.recommend("u2", surface="discover", k=5, time=time.time() + 7 * 86_400)
    assert not set(ids(digests["u2"])) & set(ids(next_week))


def test_the_statistics_and_the_evaluation_read_the_stored_data(guide, venues):
    [printed] = guide["Keep it fresh, and see whether it works"].printed
    stats, end = json.JSONDecoder().raw_decode(printed)
    assert stats["venues"] == len(venues)
    assert "ndcg@10" in printed[end:].lower()
