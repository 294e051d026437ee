"""The one rule of privacy: a private venue reaches only users who have checked in there."""

from ml.arrays import Array
from ml.catalogue.catalogue import Catalogue
from ml.serving.scorer import Request
from ml.serving.state import UserState


def visible(catalogue: Catalogue, state: UserState) -> Array:
    """A new mask of the venues that may be listed for this user, or named to them."""
    mask: Array = ~catalogue.private
    mask.put(state.visited, True)
    return mask


def own_private(catalogue: Catalogue, state: UserState) -> tuple[int, ...]:
    """List the private venues that this user has been to."""
    return tuple(state.visited[catalogue.private[state.visited]].tolist())


def visible_to_all(catalogue: Catalogue, request: Request) -> Array:
    """A new mask of the venues that may be listed for a user and their companions."""
    mask = visible(catalogue, request.state)
    for companion in request.companions:
        mask &= visible(catalogue, companion.state)
    return mask
