"""Which venues the starter scores: all of a city's, or a shortlist of a larger catalogue."""

import numpy as np

from ml.arrays import Array
from ml.catalogue.areas import around
from ml.catalogue.catalogue import Position
from ml.serving.scorer import Candidates
from ml.serving.shortlist import ALL_ELIGIBLE, LONGEST_LIST
from ml.serving.starter.situation import Situation

# Up to this many public venues, all are scored.
WHOLE_CATALOGUE = 25_000
# Past that, the shortlist holds what is near the position, near this many of the user's own venues, and popular.
MAIN_VENUES = 4
EVERY_ONE = slice(None)


def worth_scoring(situation: Situation, centre: Position | None, candidates: Candidates) -> tuple[Array, Array | slice]:
    """Return the venues to score, ascending, and the positions of those that share the chance of a first visit.

    The second part is the same under every filter, so that no filter changes the order of new and known venues. Beside
    the user's own, it holds only public venues.
    """
    crowd, visited = situation.crowd, situation.visited
    catalogue = crowd.catalogue
    public = catalogue.public_venues
    if len(public) <= WHOLE_CATALOGUE:
        hidden = visited[catalogue.private[visited] | ~catalogue.active[visited]]
        return (np.insert(public, public.searchsorted(hidden), hidden) if len(hidden) else public), EVERY_ONE

    popular = crowd.most_popular
    centre = centre or catalogue.position_of(popular[0])
    near = [around(catalogue, centre, crowd.is_public, LONGEST_LIST)]
    for venue in situation.main_venues(MAIN_VENUES):
        near.append(around(catalogue, catalogue.position_of(venue), crowd.is_public, LONGEST_LIST // MAIN_VENUES))
    sharing = np.unique(np.concatenate([*near, popular, visited]))
    eligible = candidates.eligible
    if np.count_nonzero(eligible) <= ALL_ELIGIBLE:
        more = [eligible.nonzero()[0]]
    else:
        short = [part for part in (eligible, *candidates.favoured) if part[sharing].sum() < LONGEST_LIST]
        more = [around(catalogue, centre, part, LONGEST_LIST) for part in short]
    venues = np.unique(np.concatenate([sharing, *more]))
    return venues, venues.searchsorted(sharing)
