"""Find the venues that match a search, in tiers. Within a tier the user's own order decides.

A search for a name goes by the match, so the venue of that very name leads however far away it is. A search for a sort
of place has one tier for the venues of that type and those with the word in their name, so the near ones lead.
"""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from ml.arrays import Array
from ml.catalogue.catalogue import Catalogue
from ml.catalogue.chunks import NAME_WORDS, OTHER_WORDS
from ml.catalogue.names import keys_of
from ml.catalogue.search.fillers import begins_filler
from ml.catalogue.search.found import NOTHING, Found, in_all
from ml.catalogue.search.lookup import ANYWHERE, TITLE, Lookup
from ml.catalogue.search.spelling import nearest_name
from ml.catalogue.search.terms import Reader, Reading, Term
from ml.catalogue.text import is_character, phrase_of, words_asked
from ml.places.kinds import KINDS
from ml.places.types.tree import tree

# A search of more words, or characters, is pasted and not typed. It is matched word for word, which bounds its cost.
MOST_WORDS = 16


class Matches(NamedTuple):
    # Disjoint masks, best match first and none empty. They must not be changed.
    tiers: list[Array]
    understood: dict[str, Any]


def search(catalogue: Catalogue, q: str, visible: Array) -> Matches:
    """Search the active venues of the mask `visible`. No other venue has any effect on the result."""
    lookup = Lookup(catalogue, visible)
    words = words_asked(q)
    if not words or len(words) > MOST_WORDS:
        return Matches(_disjoint(_word_for_word(lookup, words)), _understood(words, (), Reading()))

    reader = Reader(lookup)
    reading = reader.read(words)
    only_fillers = not reading.terms
    if only_fillers:
        reading = reader.read(words, ignore_fillers=False)
    tiers, types = _tiers(reader, reading, words, may_mend=not only_fillers)
    if not any(tiers) and only_fillers:
        return Matches(_disjoint([lookup.everything]), _understood([], (), Reading(ignored=words)))
    if not any(tiers) and len(words) > 1 and begins_filler(words[-1]):
        # The list should not go blank in the middle of typing "pizza near me".
        shorter = reader.read(words[:-1])
        if shorter.terms:
            reading = shorter
            reading.ignored.append(words[-1])
            tiers, types = _tiers(reader, reading, words, may_mend=True)
    if not any(tiers) and (key := nearest_name(lookup, "".join(reading.words))):
        tiers = [lookup.named([key])]
        return Matches(_disjoint(tiers), _understood([key], (), Reading([], {phrase_of(words): key}, reading.ignored)))
    return Matches(_disjoint(tiers), _understood(reading.words, types, reading))


def _tiers(reader: Reader, reading: Reading, words: list[str], may_mend: bool) -> tuple[list[Found], list[str]]:
    """Return overlapping tiers, and the place types that were searched for. It mends `reading` on the way."""
    lookup = reader.lookup
    # The plain word for a sort of place begins no name that its words do not find already.
    is_one_sort = len(reading.words) == 1 and reading.terms[0].is_generic
    name_begun = NOTHING if is_one_sort else lookup.name_begun({*keys_of(words), *keys_of(reading.words)})
    begun, begun_elsewhere, guessed = _unfinished(reader, reading.terms[-1], words[-1])
    if may_mend and not name_begun:
        reader.mend(reading, last_is_begun=bool(begun))

    terms = reading.terms
    earlier = terms[:-1]
    is_sort = all(term.is_generic for term in terms)
    tiers = []
    if not is_sort:
        if name_begun or reading.corrected or any(term.strong for term in terms):
            tiers.append(lookup.named({*keys_of(words), *keys_of(reading.words)}))
        if len(words) > 1 and not all(term.types for term in terms):
            tiers.append(name_begun | in_all(lookup.word(word, [NAME_WORDS]) for word in reading.words))
    elif reading.ignored and all(lookup.word(word, [NAME_WORDS]) for word in words):
        # "Best Pizza" may be a name after all.
        tiers.append(lookup.named(["".join(words)]))
    tiers += [in_all(term.strong for term in terms), in_all(term.weak for term in terms)]
    tiers.append(in_all([begun, *(term.strong for term in earlier)]) | name_begun)
    tiers.append(in_all([begun | begun_elsewhere, *(term.weak for term in earlier)]))
    tiers.append(_partial(terms, any(tiers)))
    # A word may be for a type that is nowhere here, and yet be part of a name. Then it was not taken for the type.
    types = [id_ for term in terms if not term.weak or lookup.of_types(term.types) for id_ in term.types]
    return tiers, [*types, *guessed]


def _unfinished(reader: Reader, last: Term, typed: str) -> tuple[Found, Found, tuple[str, ...]]:
    """Take the last word for a prefix: the strong matches, those in other texts, and the types guessed from it."""
    if last.words[-1] != typed:
        return NOTHING, NOTHING, ()
    lookup = reader.lookup
    guessed = () if last.strong or last.types else reader.type_words.completed(typed)
    begun = lookup.begun(typed, TITLE)
    anywhere = begun | lookup.begun(typed, [OTHER_WORDS])
    strong = in_all([begun, *(lookup.word(word, TITLE) for word in last.words[:-1])])
    weak = in_all([anywhere, *(lookup.word(word, ANYWHERE) for word in last.words[:-1])])
    return strong | lookup.of_types(guessed), weak, guessed


def _partial(terms: Sequence[Term], found_any: bool) -> Found:
    """Find the venues that lack only a lesser term, which says what sort of meal or eating place is wanted.

    A diet outweighs a cuisine, and a cuisine outweighs "restaurant". A name does too, if nothing else was found.
    """
    weights = [_weight(term) for term in terms]
    if None in weights and not found_any and not any(weights):
        return in_all(term.strong for term, weight in zip(terms, weights, strict=True) if weight is None)
    if len(set(weights)) == 1 or not any(weights):
        return NOTHING
    most = max(weight or 0 for weight in weights)
    return in_all(term.weak for term, weight in zip(terms, weights, strict=True) if weight in (None, most))


def _weight(term: Term) -> int | None:
    """Weigh a term about eating or drinking. Any other has None, and is never dropped."""
    types = tree()
    if any(id_.startswith("diet/") for id_ in term.types):
        return 2
    if any(map(types.is_facet, term.types)):
        return 1
    return 0 if any(KINDS[types.kind[types.index[id_]]] in ("food", "drink") for id_ in term.types) else None


def _word_for_word(lookup: Lookup, words: list[str]) -> list[Found]:
    if not words:
        return []
    *earlier, last = words
    common = in_all(lookup.word(word, ANYWHERE) for word in dict.fromkeys(earlier))
    return [common & (lookup.word(last, ANYWHERE) | lookup.begun(last, ANYWHERE))] if common else []


def _disjoint(tiers: Iterable[Found]) -> list[Array]:
    masks = []
    taken = NOTHING
    for tier in dict.fromkeys(tiers):
        new = tier - taken
        if new.mask is not None:
            masks.append(new.mask)
            taken |= tier
    return masks


def _understood(words: Sequence[str], types: Iterable[str], reading: Reading) -> dict[str, Any]:
    runs = groupby(words, is_character)
    shown = [word for are_characters, run in runs for word in (["".join(run)] if are_characters else run)]
    place_types = list(dict.fromkeys(types))
    return {"words": shown, "place_types": place_types, "corrected": reading.corrected, "ignored": reading.ignored}
