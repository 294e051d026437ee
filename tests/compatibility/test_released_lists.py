"""Stored models give the lists that their releases gave with them, on a simulated city. Never change a fixture."""

import gzip
import json
from pathlib import Path

import pytest

from tests.compatibility.private_venues import make_public, not_visited


@pytest.mark.parametrize(
    ("release", "model"),
    [("released-lists", "cara-plus"), ("released-lists", "cara"), ("release-4f25d8b", "cara-plus")],
)
def test_a_stored_model_gives_its_releases_own_lists(start, tmp_path, release, model):
    fixture = Path(__file__).with_name(release)
    (tmp_path / "cara.db").write_bytes(gzip.decompress((fixture / "cara.db.gz").read_bytes()))
    api = start(home=tmp_path)
    [version] = [row["version"] for row in api.ok("GET", "/admin/models")["items"] if row["model"] == model]
    api.ok("POST", f"/admin/models/{version}/activate")
    recorded = [json.loads(line) for line in (fixture / "lists.jsonl").read_text().splitlines()]
    recorded = [row for row in recorded if row["model"] == version]
    assert len(recorded) > 30
    private = make_public(api)
    for row in recorded:
        asked = row["query"]
        asked["exclude"] = [*asked.get("exclude", ()), *not_visited(api, private, asked["user"], time=asked["time"])]
        if row["path"] == "/itineraries":
            # Plans were corrected to keep to hours and mealtimes. The model must still give the first stop its score.
            [(venue, score), *_] = row["list"]
            query = {name: value for name, value in row["query"].items() if name not in ("stops", "open", "diversity")}
            assert dict(api.scores(**query, k=500))[venue] == pytest.approx(score, abs=0.001)
            assert api.ok("GET", row["path"], **row["query"])["source"] == "model"
            continue
        answer = api.ok("GET", row["path"], **row["query"])
        items = answer["items"]
        assert answer["source"] == "model"
        for item, (venue, score) in zip(items, row["list"], strict=True):
            # The one correction: exact ties went by the order of storing, and now go by id.
            is_tie = item["venue"] < venue and item["score"] == pytest.approx(score, abs=1e-6)
            assert item["venue"] == venue or is_tie, row["query"]
        assert [item["score"] for item in items] == pytest.approx([score for _, score in row["list"]], abs=0.001)
