"""Find the venues that have all the words of a search."""

import numpy as np

from ml.arrays import Array
from ml.catalogue.chunks import OTHER_WORDS, TITLE_WORDS
from ml.catalogue.index import VenueIndex
from ml.catalogue.text import words_asked
from ml.catalogue.values import Span, after, exactly, starting_with


def match_words(index: VenueIndex, q: str) -> list[Array]:
    """Return the matching venues as disjoint masks, best match first and none empty.

    Whole words come before a last word that is only a prefix. Within each, the venues that have all the words in
    their name and categories come before those that need their description or attributes.
    """
    words = words_asked(q)
    if not words:
        return []
    last = words.pop()
    in_title = np.ones(len(index), bool)
    anywhere = np.ones(len(index), bool)
    for word in dict.fromkeys(words):
        word_in_title, word_anywhere = _holding(index, exactly(word))
        in_title &= word_in_title
        anywhere &= word_anywhere
        if not anywhere.any():
            return []

    whole_in_title, whole_anywhere = _holding(index, exactly(last))
    begun_in_title, begun_anywhere = _holding(index, (after(last), starting_with(last)[1]))
    tiers = [whole_in_title & in_title, whole_anywhere & anywhere, begun_in_title & in_title, begun_anywhere & anywhere]
    return _disjoint(tiers)


def _holding(index: VenueIndex, span: Span) -> tuple[Array, Array]:
    """The venues with such a word in their name or categories, and those with one anywhere."""
    in_title = index.holding([TITLE_WORDS], [span])
    anywhere = index.holding([OTHER_WORDS], [span])
    anywhere |= in_title
    return in_title, anywhere


def _disjoint(tiers: list[Array]) -> list[Array]:
    taken = np.zeros_like(tiers[0])
    for tier in tiers:
        tier &= ~taken
        taken |= tier
    return [tier for tier in tiers if tier.any()]
