"""Negatives for pairwise losses: venues that someone has visited, but not this user."""

from collections.abc import Callable

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor

from ml.datasets.dataset import Dataset
from ml.places.geo import to_points
from ml.training.timeline import on

# Redrawing has a limit, because a user may have been everywhere.
REDRAWS = 8
NEIGHBOURS = 256


class Unvisited:
    def __init__(self, data: Dataset, device: torch.device) -> None:
        self.size = len(data.venues)
        self.device = device
        self.pairs = on(device, np.unique(data.user * self.size + data.venue))
        self.venues = on(device, np.unique(data.venue))

    def has_visited(self, user: Tensor, venue: Tensor) -> Tensor:
        pair = user * self.size + venue
        return self.pairs[torch.searchsorted(self.pairs, pair).clamp(max=len(self.pairs) - 1)] == pair

    def any_venue(self, like: Tensor) -> Tensor:
        return self.venues[torch.randint_like(like, len(self.venues))]

    def draw(self, user: Tensor, count: int) -> Tensor:
        """Draw unvisited venues [n, count] for users [n]."""
        users = user.repeat_interleave(count)
        return _rejection_sample(lambda: self.any_venue(users), lambda venue: self.has_visited(users, venue)).view(
            -1, count
        )


class Neighbourhoods:
    """GeoBPR's negatives (Yuan et al., 2016). A venue's neighbours are its nearest few hundred within the radius."""

    def __init__(self, data: Dataset, unvisited: Unvisited, radius_km: float) -> None:
        points = to_points(data.venues.lat, data.venues.lon).T
        train = np.unique(data.venue)
        _, nearest = KDTree(points[train]).query(points, NEIGHBOURS, distance_upper_bound=radius_km)
        self.unvisited = unvisited
        self.radius_km = radius_km
        self.point = on(unvisited.device, points)
        self.count = on(unvisited.device, (nearest < len(train)).sum(1))
        self.neighbours = on(unvisited.device, train.astype(np.int32).take(nearest, mode="clip"))

    def draw(self, user: Tensor, visited: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Draw an unvisited neighbour and a distant venue, with the weight 1 / (1 + visited venues near the first)."""
        unvisited = self.unvisited

        def any_neighbour() -> Tensor:
            return self.neighbours[
                visited, (torch.rand(len(user), device=user.device) * self.count[visited]).long()
            ].long()

        neighbour = _rejection_sample(any_neighbour, lambda venue: unvisited.has_visited(user, venue))
        distant = _rejection_sample(
            lambda: unvisited.any_venue(user),
            lambda venue: unvisited.has_visited(user, venue) | self._near(venue, visited),
        )
        neighbour = torch.where(unvisited.has_visited(user, neighbour), distant, neighbour)

        first, last = (torch.searchsorted(unvisited.pairs, (user + step) * unvisited.size) for step in (0, 1))
        owner = torch.repeat_interleave(last - first)
        place = torch.arange(len(owner), device=user.device) + (last - (last - first).cumsum(0))[owner]
        near = self._near(unvisited.pairs[place] % unvisited.size, neighbour[owner])
        return neighbour, distant, 1 / (1 + owner[near].bincount(minlength=len(user)))

    def _near(self, one: Tensor, other: Tensor) -> Tensor:
        return ((self.point[one] - self.point[other]) ** 2).sum(-1) <= self.radius_km**2


def _rejection_sample(draw: Callable[[], Tensor], is_rejected: Callable[[Tensor], Tensor]) -> Tensor:
    drawn = draw()
    for _ in range(REDRAWS):
        if not (again := is_rejected(drawn)).any():
            break
        drawn = torch.where(again, draw(), drawn)
    return drawn
