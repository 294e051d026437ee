from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ml.places.kinds import KINDS
from ml.places.types.resolve import facets_of, understand
from ml.places.types.tree import named_type, tree
from ml.places.types.words import languages, languages_of, name_of, search_phrases, types_for_search, vocabulary
from scripts.place_types import presets, tables

LINES = Path(__file__).with_name("category_labels.txt").read_text(encoding="utf-8").splitlines()[1:]
LABELS = [line.split(" ", 2) for line in LINES]


def test_every_type_follows_its_parent_and_shares_its_kind():
    types = tree()
    assert [id for id, parent in zip(types.ids, types.parent, strict=True) if parent < 0] == [
        f"group/{kind}" for kind in KINDS
    ]
    for position, parent in enumerate(types.parent):
        assert parent < position
        assert parent < 0 or types.kind[parent] == types.kind[position]


def test_a_cuisine_is_under_its_neighbours():
    types = tree()
    assert types.lineage("cuisine/sushi") == ("cuisine/sushi", "cuisine/japanese", "cuisine/asian", "group/food")
    asian = types.under(["cuisine/asian"])
    assert asian[types.index["cuisine/ramen"]]
    assert not asian[types.index["cuisine/pizza"]]


@pytest.mark.parametrize(
    ("id", "open_at", "shut_at", "errand"),
    [
        ("shop/bakery", 8, 23, False),
        ("amenity/restaurant", 13, 8, False),
        ("amenity/bar", 23, 8, False),
        ("amenity/nightclub", 1, 13, False),
        ("tourism/museum", 13, 23, False),
        ("leisure/park", 13, 23, False),
        ("shop/books", 13, 23, False),
        ("shop/supermarket", 13, 3, True),
        ("leisure/fitness_centre", 7, 3, True),
    ],
)
def test_a_type_has_typical_hours_and_may_be_an_errand(id, open_at, shut_at, errand):
    types = tree()
    position = types.index[id]
    assert (types.hours[position, open_at], types.hours[position, shut_at], types.errand[position]) == (1, 0, errand)


@pytest.mark.parametrize(
    ("category", "expected"),
    [
        ("Bäckerei", "shop/bakery"),
        ("Panadería", "shop/bakery"),
        ("ラーメン屋", "cuisine/ramen amenity/restaurant"),
        ("Musée", "tourism/museum"),
        ("Apotheke", "amenity/pharmacy"),
        ("amenity=pub", "amenity/pub"),
        ("shop:bakery", "shop/bakery"),
        ("fast_food", "amenity/fast_food"),
        ("books", "shop/books"),
        ("mcc:5812", "amenity/restaurant"),
        ("meal_takeaway", "amenity/fast_food"),
        ("Indian", "cuisine/indian amenity/restaurant"),
        ("amenity/restaurant/indian", "cuisine/indian amenity/restaurant"),
        ("Latin American Restaurant", "cuisine/latin_american amenity/restaurant"),
        ("Dining and Drinking > Restaurant > Ramen Restaurant", "cuisine/ramen amenity/restaurant"),
        ("Restaurante de mariscos", "cuisine/seafood amenity/restaurant"),
        ("Tienda de ropa", "shop/clothes"),
        ("Magasin de vélos", "shop/bicycle"),
        ("Fischrestaurant", "cuisine/fish amenity/restaurant"),
        ("Casa de Cultura", "amenity/arts_centre"),
        ("Maison de thé", "amenity/cafe/teahouse"),
        ("Rathaus", "amenity/townhall"),
        ("Kaufhaus", "shop/department_store"),
    ],
)
def test_a_category_gets_its_types(category, expected):
    assert understand(category).types == tuple(expected.split())


@pytest.mark.parametrize(("country", "kind", "labels"), LABELS, ids=[f"{row[0]}-{row[1]}" for row in LABELS])
def test_categories_get_their_kinds_in_their_countries(country, kind, labels):
    found = {label: understand(label, country).kind for label in labels.split("|")}
    assert found == dict.fromkeys(found, kind)


def test_a_home_is_private_without_a_country():
    homes = {label for _, kind, labels in LABELS if kind == "home" for label in labels.split("|")}
    # In English a villa is let for holidays.
    assert {label for label in homes if understand(label).kind != "home"} == {"Villa"}


@pytest.mark.parametrize("language", languages())
def test_every_language_knows_its_own_homes(language):
    country = tree().countries[language][0]
    labels = vocabulary(language)["labels"]
    homes = [labels[id] for id in ("group/home", "building/house", "building/apartments") if id in labels]
    assert {understand(home, place).kind for home in homes for place in (country, None)} == {"home"}


def test_the_country_settles_a_shared_word():
    assert [understand("Dom", country).kind for country in ("DE", "PL", None)] == ["other", "home", "home"]
    assert languages_of("ch") == ("de", "fr", "it")


@pytest.mark.parametrize("category", ["Hall", "Modern", "c17", "12", "", "Private Club", "Premium", "mcc:0001"])
def test_an_unknown_word_stays_unknown(category):
    assert understand(category) == ((), "other")


@settings(deadline=None)
@given(
    st.text() | st.lists(st.sampled_from(["casa", "de", "haus", "&", "(", ")", ">", "屋", "/", " y "])).map(" ".join),
    st.sampled_from([None, "US", "DE", "JP", "??"]),
)
def test_any_text_has_a_meaning(category, country):
    meaning = understand(category, country)
    assert meaning.kind in KINDS
    assert meaning.types == tree().most_specific(meaning.types)


def test_ids_aliases_and_merchant_codes_name_types():
    texts = ["amenity/cafe", "railway/station", "mcc:3501", "amenity/restaurant/sushi", "cafe"]
    expected = ["amenity/cafe", "public_transport/station_train", "tourism/hotel", "cuisine/sushi", None]
    assert [named_type(text) for text in texts] == expected


def test_attributes_give_cuisines_and_diets():
    attributes = {"Cuisine": "japanese;sushi", "cuisines": ["Indisch", 3], "diet:vegan": "only", "diet:halal": "no"}
    assert facets_of(attributes) == ("cuisine/sushi", "cuisine/indian", "diet/vegan")


@pytest.mark.parametrize(
    ("phrase", "expected"),
    [
        ("curry", ("cuisine/indian", "cuisine/curry")),
        ("Burgers", ("cuisine/burger",)),
        ("eat", ("group/food",)),
        ("vegan", ("diet/vegan",)),
        ("ラーメン", ("cuisine/ramen",)),
        ("dishoom", ()),
        ("yes", ()),
    ],
)
def test_a_search_means_types(phrase, expected):
    assert types_for_search(phrase) == expected


def test_a_search_may_be_in_the_callers_language():
    assert types_for_search("Bäckereien", ["de-AT"]) == search_phrases(["de"])["backerei"] == ("shop/bakery",)


def test_a_name_falls_back_by_language_and_then_to_english():
    assert [name_of("shop/bakery", tag) for tag in ("de-CH", "ja", "tlh")] == ["Bäckerei", "パン屋", "Bakery"]
    assert all(name_of(id) for id in tree().ids)


def test_the_shipped_data_was_built_from_the_tables():
    types = tree()
    for node in tables.outline().values():
        assert types.lineage(node.id)[1:2] == ((node.parent,) if node.parent else ())
    assert types.merchant_codes == tables.merchant_codes()


def test_the_build_refuses_another_release(tmp_path):
    (tmp_path / "other.tgz").write_bytes(b"other")
    with pytest.raises(SystemExit, match="not the pinned release"):
        presets.read_release(tmp_path / "other.tgz")


@pytest.mark.parametrize(
    ("country", "category", "kind"),
    [
        ("ES", "Restaurantes vegetarianos", "food"),
        ("ES", "Cines", "culture"),
        ("ES", "Empanadería", "food"),
        ("FR", "Aide à domicile", "other"),
        ("CN", "别墅区", "home"),
        ("IT", "Alberghi", "lodging"),
        ("TR", "Anadolu Lisesi", "work"),
        ("TR", "Ev Yemekleri", "food"),
        ("RU", "Вареничная", "food"),
        ("RU", "Велотовары", "shop"),
        ("NL", "Bierbrouwerij", "drink"),
        ("KR", "골프연습장", "sport"),
        ("KR", "매운탕", "food"),
        ("MX", "Donde mi abuela", "home"),
        ("DE", "Bei Oma", "home"),
        ("RU", "Общага", "home"),
        ("TR", "Huzurevi", "home"),
        ("TW", "透天厝", "home"),
        ("ES", "Mi oficina", "work"),
        ("BR", "Casa de carnes", "shop"),
        ("US", "Pool Cleaning", "other"),
    ],
)
def test_inflections_endings_and_owners_give_kinds(country, category, kind):
    assert understand(category, country).kind == kind
