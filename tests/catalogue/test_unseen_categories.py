"""Categories in ten languages that the vocabulary was not built from. Keep it so: add no word because it is here.

A model wrote them from memory in the manner of Google's, Foursquare's and Yelp's lists, apart from a few Korean ones
from Kakao's, without seeing the resolver or its source. Their kinds are model-labelled.
"""

import csv
from pathlib import Path

from ml.places.types.resolve import understand

with Path(__file__).with_name("categories_in_ten_languages.tsv").open(encoding="utf-8") as file:
    ROWS = list(csv.DictReader(file, delimiter="\t"))


def test_nine_kinds_in_ten_are_right():
    right = [understand(row["category"], row["country"]).kind == row["kind"] for row in ROWS]
    assert len(right) == 400
    assert sum(right) >= 360


def test_no_home_is_public_even_in_a_catalogue_of_another_country():
    homes = [row for row in ROWS if row["kind"] == "home"]
    assert len(homes) == 20
    for row in homes:
        assert {understand(row["category"], country).kind for country in (row["country"], "US")} == {"home"}, row
