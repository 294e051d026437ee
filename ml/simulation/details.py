"""What a catalogue would say of a simulated venue: categories, attributes and a description that fit its name."""

from typing import Any, NamedTuple

import numpy as np


class Style(NamedTuple):
    category: str
    description: str
    # The lowest and the highest, of 1 to 4.
    prices: tuple[int, int] | None = None
    cuisine: tuple[str, ...] = ()


# By how a name ends. A venue gets one of the styles.
_STYLES = {
    "Cafe": [Style("Breakfast Spot", "Eggs, toast and pots of tea.", (1, 2), ("breakfast", "british"))],
    "Coffee House": [Style("Coffee Shop", "Filter coffee, cakes and room to read.", (1, 2), ("coffee", "cake"))],
    "Espresso Bar": [Style("Coffee Shop", "Quick espresso and pastries at the counter.", (1, 2), ("coffee",))],
    "Studios": [Style("Coworking Space", "Shared desks for small firms.")],
    "Offices": [Style("Office Building", "Several floors of offices.")],
    "Deli": [Style("Deli", "Salads, soups and cheeses to take away.", (1, 2), ("deli", "salad"))],
    "Noodle Bar": [
        Style("Ramen Restaurant", "Ramen in slow broths, with gyoza.", (1, 2), ("japanese", "ramen")),
        Style("Vietnamese Restaurant", "Pho and summer rolls.", (1, 2), ("vietnamese",)),
    ],
    "Sandwich Shop": [Style("Sandwich Place", "Sandwiches made to order.", (1, 1), ("sandwich",))],
    "Kitchen": [
        Style("Indian Restaurant", "Baltis, dals and naan from the tandoor.", (1, 3), ("indian", "curry")),
        Style("Ramen Restaurant", "Ramen and small plates until late.", (2, 3), ("japanese", "ramen")),
        Style("Mexican Restaurant", "Tacos on fresh corn tortillas.", (1, 3), ("mexican",)),
    ],
    "Bistro": [Style("French Restaurant", "A short seasonal menu and a long wine list.", (3, 4), ("french",))],
    "Trattoria": [Style("Italian Restaurant", "Fresh pasta and wood-fired pizza.", (2, 3), ("italian", "pizza"))],
    "Tavern": [Style("Gastropub", "Pies, roasts and an open fire.", (2, 3), ("british",))],
    "Taproom": [Style("Beer Bar", "Craft beer from local breweries.", (2, 3))],
    "Arms": [Style("Sports Bar", "Cask ale, darts and the match on a big screen.", (1, 2))],
    "Gym": [Style("Fitness Center", "Weights, machines and evening classes.", (1, 3))],
    "Climbing Wall": [Style("Climbing Gym", "Bouldering and ropes for all levels.", (2, 3))],
    "Grocers": [Style("Convenience Store", "Bread, milk and everyday things.", (1, 2))],
    "Food Market": [Style("Supermarket", "Fresh produce, a bakery and a fish counter.", (1, 3))],
    "Park": [Style("Playground", "Lawns, a pond and a playground.")],
    "Gardens": [Style("Garden", "Flower beds and quiet benches.")],
    "Museum": [Style("History Museum", "The city's trades and canals through the years.", (1, 2))],
    "Gallery": [Style("Art Gallery", "Changing shows of modern art.", (1, 2))],
    "Picture House": [Style("Movie Theater", "New releases and old classics.", (2, 3))],
    "Station": [Style("Train Station", "Local trains across the city.")],
}
_WITH_TABLES = ("Cafe", "Lunch", "Restaurant", "Pub")


def details(random: np.random.Generator, name: str, category: str) -> dict[str, Any]:
    styles = next(styles for ending, styles in _STYLES.items() if name.endswith(ending))
    style = styles[random.integers(len(styles))]
    attributes: dict[str, Any] = {}
    # As in a real catalogue, some venues do not say.
    if random.random() < 0.9:
        attributes["wheelchair"] = random.random() < 0.7
    if style.prices:
        attributes["price"] = int(random.integers(*style.prices, endpoint=True))
        attributes["partner"] = random.random() < 0.12
    if style.cuisine:
        attributes["cuisine"] = list(style.cuisine)
        attributes["diet:vegetarian"] = "yes" if random.random() < 0.6 else "no"
    if category in _WITH_TABLES:
        attributes["outdoor_seating"] = random.random() < 0.35
    return {"categories": [category, style.category], "attributes": attributes, "description": style.description}
