"""Which of a venue's attributes say what it is like, and which other venues have them.

Publishers name their columns freely, so an address or a record's own details are told in three ways: by a word of the
name, by the look of the value, and by the value's being found in only one part of town.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ml.arrays import Array
from ml.catalogue.catalogue import Catalogue
from ml.catalogue.chunks import FLAGS
from ml.places.types.folding import fold

_PLACE = """addr address street road city town village suburb district borough boro county state province region country
    locality neighborhood neighbourhood ward zip postal post housenumber building floor level unit block lat lon lng
    latitude longitude location adresse adres rue ville commune strasse ort stadt plz direccion calle ciudad municipio
    barrio indirizzo comune citta endereco rua cidade bairro straat plaats gemeente"""
_CONTACT = "contact phone telephone tel fax mobile email mail web website url link facebook instagram twitter"
_RECORD = """id ids uid uuid ref code key number no name names wikidata wikipedia date time updated created modified
    edited checked survey surveyed inspection version source sources dataset provider publisher attribution license
    licence confidence status note fixme count disused was quelle fuente fonte bron datum fecha"""
_WORDS = frozenset(f"{_PLACE} {_CONTACT} {_RECORD}".split())
# These are found even where words are run together, as in POSTCODE or DATASOURCE.
_STEMS = re.compile("addr|postcode|zipcode|phone|source|updated|timestamp|website")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
# Dates, postcodes, house numbers, phones and ids have digits. Links and email addresses have the rest.
_DETAIL = re.compile(r"\d.*\d|\d\W*[^\W\d]|[^\W\d]\W*\d|@|://|\w\.\w\w")
# Prices and stars are small numbers. Two venues with the same large one share an id, a year or a postcode.
LARGEST_GRADE = 10
# A value is taken for a place's name if its venues are spread over less than this share of the catalogue's width.
LOCAL = 0.15
# It takes this many venues to tell how far a catalogue spreads, and more than the second number tell no better.
FEWEST_TO_MEASURE, MOST_TO_MEASURE = 20, 500
# In a catalogue of many cities, one city's venues would all seem local.
WIDEST_KM = 3.0


def holders_of_traits(catalogue: Catalogue, origin: int, attributes: Mapping[str, Any]) -> Iterator[Array]:
    """Yield a mask of the venues that have each of the origin's traits, in the same order on every replica."""
    public = catalogue.active & ~catalogue.private
    public[origin] = False
    local_km = 0.0
    if attributes and np.count_nonzero(public) >= FEWEST_TO_MEASURE:
        local_km = LOCAL * min(_spread_km(catalogue, public), WIDEST_KM)
    for name, held in sorted(attributes.items()):
        for value in sorted(set(held)) if isinstance(held, list | tuple) else [held]:
            if not is_trait(name, value):
                continue
            holders = catalogue.terms.of_attribute(name, value)
            # A value that no other public venue has says nothing of what is like this one.
            if not (others := holders & public).any():
                continue
            others[origin] = True
            if not isinstance(value, str) or value.lower() in FLAGS or _spread_km(catalogue, others) >= local_km:
                yield holders


def is_trait(name: str, value: Any) -> bool:
    """Tell whether an attribute could say what a venue is like. Lacking the same thing makes no two venues alike."""
    words = {fold(word) for word in (*_WORD.findall(name), *re.split(r"[\W_]+", name))}
    if value is None or not _WORDS.isdisjoint(words) or _STEMS.search(name.lower()):
        return False
    if isinstance(value, str):
        return value.lower() not in ("", "no", "false", "none", "unknown") and not _DETAIL.search(value)
    return bool(0 < value <= LARGEST_GRADE)


def _spread_km(catalogue: Catalogue, among: Array) -> float:
    """Measure how far a typical one of these venues is from their middle."""
    venues = among.nonzero()[0]
    points = catalogue.points[:, venues[:: len(venues) // MOST_TO_MEASURE + 1]]
    return float(np.median(np.linalg.norm(points - np.median(points, 1, keepdims=True), axis=0)))
