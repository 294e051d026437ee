from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ml.places import kind_words
from ml.places.kinds import KINDS, kind_of
from ml.places.types.resolve import understand

DWELLINGS = [
    "Home (private)",
    "Residential Building (Apartment / Condo)",
    "housing_development",
    "Home",
    "house",
    "Apartments",
    "Apartment or Condo",
    "condominium_complex",
    "Building (Apartment)",
    "Block of Flats",
    "College Residence Hall",
    "Hall of Residence",
    "university_housing",
    "Sorority House",
    "Trailer Park",
    "mobile_home_park",
    "assisted_living_facility",
    "Retirement Homes",
    "building=detached",
    "building=terrace",
    "Community and Government > Residential Building > Apartment or Condo",
    "Community and Government > Education > College and University > College Residence Hall",
]
NOT_DWELLINGS = [
    "Furniture / Home Store",
    "Home Improvement Service",
    "Funeral Home",
    "Steak House",
    "Opera House",
    "Guest House",
    "Auction House",
    "House of Worship",
    "House of Pancakes",
    "Home Health Care",
    "Home & Garden",
    "Home and Office Movers",
    "Real Estate Agent",
    "apartment_agent",
    "housing_authorities",
    "holiday_rental_home",
    "mobile_home_dealer",
    "Residential Treatment Center",
    "tourism=apartment",
    "highway=residential",
    "Retail > Home",
]
VOCABULARIES = {
    "look-alikes": {
        "food": ["Salad Bar", "fast_food", "Sandwich Shop"],
        "drink": ["Bar", "Coffee Shop", "Irish Bar"],
        "other": ["Barbershop", "Italian Consulate", "Post Office", "Police Station", "Pool Cleaning"],
        "transport": ["Parking", "Car Park", "Parking Lot"],
        "outdoors": ["Park"],
        "shop": ["Wine Shop", "Garden Center"],
        "work": ["College Cafeteria"],
    },
    "simulated city": {
        "food": ["Lunch", "Restaurant"],
        "drink": ["Cafe", "Pub"],
        "culture": ["Museum", "Cinema"],
        "outdoors": ["Park"],
        "shop": ["Grocery"],
        "sport": ["Gym"],
        "transport": ["Station"],
        "work": ["Office"],
    },
    "old Foursquare": {
        "food": ["Ramen /  Noodle House", "Deli / Bodega", "Mac & Cheese Joint"],
        "drink": ["Café", "Nightlife Spot"],
        "culture": ["Performing Arts Venue", "Historic Site"],
        "shop": ["Food & Drink Shop", "Drugstore / Pharmacy"],
        "sport": ["Gym / Fitness Center"],
        "transport": ["Gas Station / Garage"],
        "other": ["Government Building", "Medical Center"],
    },
    "new Foursquare": {
        "food": ["Dining and Drinking > Restaurant > Pizzeria", "Dining and Drinking > Unheard Of"],
        "drink": ["Dining and Drinking > Bar > Unheard Of", "Arts and Entertainment > Night Club"],
        "outdoors": ["Landmarks and Outdoors > Structure"],
        "shop": ["Retail > Food and Beverage Retail > Sausage Shop"],
        "lodging": ["Travel and Transportation > Lodging > Hotel > Hotel Pool"],
        "work": ["Business and Professional Services > Office > Tech Startup"],
        "other": ["Business and Professional Services > Health and Beauty Service > Hair Salon"],
    },
    "OpenStreetMap": {
        "food": ["ice_cream", "cuisine=regional", "shop=bakery"],
        "drink": ["amenity=pub", "biergarten", "amenity=cafe;bar"],
        "culture": ["arts_centre", "historic=wayside_cross"],
        "shop": ["shop=coffee", "shop:unheard_of"],
        "sport": ["leisure=pitch"],
        "work": ["office=company"],
        "other": ["place_of_worship", "shop=hairdresser", "building=yes"],
    },
    "Overture": {
        "food": ["bar_and_grill_restaurant", "food_stand"],
        "drink": ["smoothie_juice_bar"],
        "culture": ["landmark_and_historical_building", "topic_concert_venue"],
        "shop": ["automotive_parts_and_accessories"],
        "sport": ["sports_and_recreation_venue", "martial_arts_club"],
        "lodging": ["bed_and_breakfast"],
        "other": ["professional_services", "beauty_and_spa", "b2b_apparel"],
    },
    "Google": {
        "food": ["meal_takeaway"],
        "culture": ["tourist_attraction", "amusement_park"],
        "shop": ["home_goods_store"],
        "transport": ["transit_station", "car_rental"],
        "work": ["secondary_school"],
        "other": ["point_of_interest", "local_government_office"],
    },
    "Yelp": {
        "food": ["Italian", "Sandwiches", "American (New)", "Tex-Mex", "Bakeries", "Fish & Chips", "hotdogs"],
        "drink": ["Coffee & Tea", "Breweries", "Dance Clubs"],
        "outdoors": ["Beaches"],
        "shop": ["Beer, Wine & Spirits", "Women's Clothing"],
        "other": ["Nail Salons"],
    },
    "unlisted": {
        "food": ["Martian Restaurant"],
        "drink": ["Bars & Whatnots", "Whatnot (Pub)"],
        "culture": ["Museum of Trains"],
        "shop": ["Giftshop"],
        "other": ["", "Whatnot", "( > )"],
    },
}


@pytest.mark.parametrize("category", DWELLINGS)
def test_a_dwelling_is_a_home(category):
    assert kind_of(category) == understand(category).kind == "home"


@pytest.mark.parametrize("category", NOT_DWELLINGS)
def test_a_business_with_a_homely_word_is_no_home(category):
    assert "home" not in (kind_of(category), understand(category).kind)


@pytest.mark.parametrize("vocabulary", VOCABULARIES)
def test_categories_get_their_kinds(vocabulary):
    expected = {category: kind for kind, categories in VOCABULARIES[vocabulary].items() for category in categories}
    assert {category: kind_of(category) for category in expected} == expected
    assert {category: understand(category).kind for category in expected} == expected


@pytest.mark.parametrize("category", ["coffee  shop", "Coffee_Shop", "COFFEE-SHOPS", "coffeeshop", "CAFÉS"])
def test_spelling_does_not_matter(category):
    assert kind_of(category) == "drink"


def test_every_entry_of_the_table_gives_its_own_kind():
    """Fails when two entries differ only by a plural or a space, and so one hides the other."""
    entries = [(phrase, kind) for kind, phrases in kind_words.HEADS.items() for phrase in phrases.split()]
    assert [(phrase, kind) for phrase, kind in entries if kind_of(phrase) != kind] == []
    assert [entry for entry, count in Counter(entries).items() if count > 1] == []


@pytest.mark.parametrize("country", [None, "US"])
def test_the_tree_keeps_the_kinds_of_the_table(country):
    entries = [(phrase, kind) for kind, phrases in kind_words.HEADS.items() for phrase in phrases.split()]
    assert [phrase for phrase, kind in entries if kind not in ("other", understand(phrase, country).kind)] == []


def test_the_table_names_only_real_kinds():
    named = {*kind_words.HEADS, *kind_words.TAGS.values()}
    for _, *kinds in kind_words.GENERIC_HEADS + kind_words.OPENINGS + kind_words.TOP_LEVELS:
        named.update(" ".join(kinds).split())
    assert named == set(KINDS)


def test_a_very_long_category_is_read_by_its_ending():
    assert kind_of("shop " * 5000) == "shop"


@given(st.text() | st.lists(st.sampled_from(["bar", "house", "of", "&", "(", ")", ">", "college"])).map(" ".join))
def test_any_text_has_a_kind(category):
    assert kind_of(category) in KINDS
