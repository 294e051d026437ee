"""Words that people put around a search, and that say nothing of which venues they want."""

# ruff: noqa: RUF001

from ml.catalogue.text import words_asked

_BY_LANGUAGE = {
    "en": "a, an, the, and, of, in, at, to, for, with, some, any, near, nearby, nearest, closest, close by, close to, "
    "around, here, me, my area, best, good, great, nice, top, top rated, place, places, spot, spots, somewhere, "
    "something, where, where can i, where is, i want, find, show me, looking for, get, go, please, cuisine, "
    "cheap, now, today, tonight, near m, near my",
    "de": "in der nähe, in meiner nähe, nähe, hier, beste, bester, bestes, besten, gut, gute, guter, gutes, der, die, "
    "das, ein, eine, und, mit, für, zum, wo, wo kann man",
    "es": "cerca, cerca de mí, cerca de aquí, cercano, cercanos, cercana, mejor, mejores, buen, bueno, buena, buenos, "
    "el, la, los, las, un, una, de, en, y, con, para, dónde, lugar, lugares, sitio, sitios",
    "fr": "près de moi, près d'ici, près de chez moi, autour de moi, à proximité, proche, meilleur, meilleure, "
    "meilleurs, meilleures, bon, bonne, bons, le, les, une, du, des, et, avec, pour, où, endroit, endroits",
    "it": "vicino, vicino a me, qui vicino, nelle vicinanze, migliore, migliori, miglior, buon, buono, buona, il, di, "
    "e, per, dove, posto, posti",
    "pt": "perto, perto de mim, perto daqui, próximo, próximos, melhor, melhores, bom, boa, um, uma, com, onde",
    "nl": "in de buurt, dichtbij, bij mij, goed, goede, het, een, met, waar",
    "pl": "w pobliżu, blisko, blisko mnie, najlepszy, najlepsza, najlepsze, dobry, dobra, dobre, gdzie",
    "tr": "yakınımda, yakınımdaki, yakında, en yakın, en iyi, iyi",
    "id": "terdekat, dekat sini, terbaik, enak, tempat",
    "vi": "gần đây, gần tôi, ngon nhất",
    "ru": "рядом, рядом со мной, поблизости, ближайший, ближайшая, лучший, лучшая, лучшие, хороший, хорошая, где",
    "ar": "بالقرب مني, قريب, قريب مني, أفضل, أقرب",
    "he": "לידי, קרוב אליי, בסביבה, הכי טוב",
    "hi": "मेरे पास, आस पास, सबसे अच्छा",
    "th": "ใกล้ฉัน, ใกล้ๆ, แถวนี้, อร่อย",
    "ja": "近くの, 近く, 周辺の, 周辺, 近所の, おすすめの, おすすめ, 美味しい, おいしい, 人気の, 屋, 屋さん, 店, お店",
    "zh": "附近的, 附近, 最好的, 好吃的, 推荐, 推薦",
    "ko": "근처, 내 주변, 주변, 가까운, 맛있는, 추천, 맛집",
}
# A catalogue has visitors from everywhere, so all languages apply. A name made of such words is still found as a name.
FILLERS = frozenset(tuple(words_asked(phrase)) for phrases in _BY_LANGUAGE.values() for phrase in phrases.split(","))
_BEGINNINGS = frozenset(
    text[:length] for text in map(" ".join, FILLERS) if text.isascii() for length in range(1, len(text) + 1)
)


def begins_filler(word: str) -> bool:
    return word in _BEGINNINGS
