"""What a venue's `rating` and `rating_count` add to its logit.

No public check-ins come with ratings, so these weights are stated defaults, and not learnt.
"""

import numpy as np

from ml.arrays import Array
from ml.catalogue.catalogue import Catalogue

# A star more makes a venue about two and a half times as likely, and ten times the ratings about twice.
LOGITS_A_STAR = 0.9
LOGITS_A_LOG_COUNT = 0.3
# A rating is pulled towards the catalogue's mean as if by this many ratings, so that a lone 5.0 says little.
PRIOR_RATINGS = 15
# A rating that comes without a count is believed as much as one from this many people.
UNCOUNTED_RATINGS = 15


def rating_logits(catalogue: Catalogue) -> tuple[Array, Array]:
    """Return, by venue, the logits for how well it is rated and for how often. A venue with no rating gets 0."""
    rating, count = catalogue.rating, catalogue.rating_count
    public = catalogue.public_venues
    quality, fame = np.zeros((2, len(catalogue)), np.float32)
    if len(rated := public[rating[public] > 0]):
        believed = np.where(count > 0, count, UNCOUNTED_RATINGS) * (rating > 0)
        quality += LOGITS_A_STAR * (rating - rating[rated].mean()) * believed / (believed + PRIOR_RATINGS)
    if len(counted := public[count[public] > 0]):
        fame += LOGITS_A_LOG_COUNT * (np.log1p(count) - np.log1p(count[counted]).mean()) * (count > 0)
    return quality, fame
