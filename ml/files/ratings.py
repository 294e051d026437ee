"""The attributes `rating`, `rating_count` and `price_level`, from a source's own columns and scales."""

import re
from collections.abc import Mapping
from typing import Any

from ml.files.columns import Columns
from ml.files.options import plain
from ml.files.values import first
from ml.files.workspace import IN_PAGE

_RATING = "rating aggregaterating averagerating avgrating overallrating googlerating totalscore reviewrating rate"
_COUNT = """ratingcount ratingscount userratingcount userratingstotal totalratings statstotalratings numratings
    reviewcount reviewscount numreviews numberofreviews totalreviews ratingsignals ratingvotes votes reviews"""
_PRICE = "pricelevel pricerange pricetier"
_PRICE_WORDS = {"free": 0, "inexpensive": 1, "cheap": 1, "moderate": 2, "expensive": 3, "veryexpensive": 4}
_STARS = re.compile(r"(\d+(?:[.,]\d+)?)\s*(?:(?:/|out of)\s*(5|10|100))?(?: stars)?")
_WHOLE = re.compile(r"\(?(\d{1,3}(?:[,.\s]\d{3})+|\d{1,12})(?:\.0)?\)?(?: reviews| votes)?")
_SIGNS = re.compile(r"([$€£¥₹₩])\1{0,3}")
# A high quantile tells the scale, and a stray value, such as a total, does not move it.
_HIGH = f"""
SELECT quantile_disc(TRY_CAST(replace(record ->> $pointer, ',', '.') AS DOUBLE), 0.75)
FROM rows WHERE {IN_PAGE} AND fault IS NULL
"""


class Ratings:
    def __init__(self, columns: Columns) -> None:
        known = {plain(column.name).removeprefix("fsq"): column for column in columns.unused}
        counts, prices = ([known[name].name for name in each.split() if name in known] for each in (_COUNT, _PRICE))
        # Stars that nobody is counted for are a hotel's class.
        rated = [known[name] for name in [*_RATING.split(), *(["stars"] if counts else [])] if name in known]
        # A `rate` is more often a price, unless there are votes.
        rated = [column for column in rated if counts or plain(column.name) != "rate"]
        self.rating = rated[0].name if rated else None
        self.counts = counts
        self.prices = [*prices, "RestaurantsPriceRange2"]
        self.price = known["price"].name if "price" in known else None
        # A plain number under `price` may be money, except in Foursquare's files.
        if self.price and columns.layout.name == "Foursquare":
            self.prices.append(self.price)
        high = (columns.table.of_first_rows(_HIGH, pointer=rated[0].pointer) if rated else None) or 0
        self.best = 5 if high <= 5 else 10 if high <= 10 else 100

    def read(self, attributes: Mapping[str, Any]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        if self.rating and (stars := _STARS.fullmatch(str(attributes.get(self.rating)))):
            value, best = float(stars[1].replace(",", ".")), int(stars[2] or self.best)
            # Publishers write 0 for a place that nobody has rated.
            if 0 < value <= best:
                found["rating"] = max(value if best == 5 else round(5 * value / best, 2), 1)
                if best != 5 and self.rating == "rating":
                    found[f"rating_of_{best}"] = value
        if self.counts and (count := _WHOLE.fullmatch(str(first(map(attributes.get, self.counts))))):
            found["rating_count"] = int(re.sub(r"\D", "", count[1]))
        price = first(map(attributes.get, self.prices))
        if price is None and self.price and isinstance(attributes.get(self.price), str):
            price = attributes[self.price]
        if price is not None and (level := _price_level(price)) is not None:
            found["price_level"] = level
        return found


def _price_level(price: Any) -> int | None:
    if not isinstance(price, str):
        return int(price) if price in range(5) else None
    signs = _SIGNS.match(price)
    if signs and not re.search(r"\d", price):
        return len(signs[0])
    return _PRICE_WORDS.get(plain(price).removeprefix("pricelevel"))
