"""The scores of `cara-plus` for a batch of queries. `ml.serving.plus` does the same for one."""

import math
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ml.data.clock import hour_of, weekday_of
from ml.data.dataset import Split
from ml.data.geo import to_points
from ml.models.plus import features
from ml.models.plus.crowds import Crowds, read_links, summed_onto
from ml.models.plus.histories import Familiar, Histories, at, offsets
from ml.models.plus.network import Intent, PlusNetwork, curve
from ml.training.recurrence import choose_recurrence
from ml.training.timeline import Asked, Timeline, on

# Familiar venues are scored in padded blocks, so that a query's context is copied once a block, not once a venue.
BLOCK = 16


@dataclass(frozen=True)
class Batch:
    """All that is known of some queries before a candidate is named, [n, ...]."""

    familiar: Familiar
    intent: Intent
    clock: Tensor
    crowd: Tensor  # the offset into the crowd's tables
    last_venue: Tensor
    position: Tensor
    located: Tensor
    # By category: the user's familiar venues, their visits near this hour, and the query's taste.
    category_share: Tensor
    category_hour: Tensor
    category_taste: Tensor


class Scoring:
    def __init__(self, network: PlusNetwork, split: Split, device: torch.device, recurrence: str = "eager") -> None:
        venues = split.data.venues
        self.network = network
        self.device = device
        self.recurrence = choose_recurrence(recurrence, network.cell)
        self.timeline = Timeline(split.data, device)
        self.histories = Histories(split.data, device)
        self.crowds = Crowds(split, device)
        self.unknown_venue = venues.ids.unknown
        self.unknown_category = venues.categories.unknown
        self.category = on(device, np.append(venues.category, self.unknown_category))
        self.point = on(device, to_points(np.append(venues.lat, 0), np.append(venues.lon, 0)).T)

    def unroll(self, state: Tensor, rows: Tensor) -> Tensor:
        network = self.network
        timeline = self.timeline
        crowd = self.crowds.offset[rows] if network.training else self.crowds.final_offset
        venue = self._embed(timeline.venue[rows], crowd)
        time = network.embed_time(timeline.calendar[rows])
        return self.recurrence(state, network.cell.prepare(venue, time, timeline.gap[rows], timeline.distance[rows]))

    def read(self, asked: Asked, state: Tensor, crowd: Tensor, forgotten: Tensor) -> Batch:
        """A `forgotten` query keeps its position and gap, but is asked as a stranger."""
        network = self.network
        count = len(asked)
        located = asked.stop > asked.start
        position = self.histories.point[:, asked.stop - 1].T
        known = located & ~forgotten
        last_venue = torch.where(known, self.timeline.venue[asked.stop - 1], self.unknown_venue)
        familiar = self.histories.familiar(replace(asked, start=torch.where(known, asked.start, asked.stop)))
        query = familiar.query
        venues = familiar.query.bincount(minlength=count)[:, None]

        category = at(self.category, familiar.venue)
        cell = query * (self.unknown_category + 1) + category
        named = (category != self.unknown_category).float()
        share, by_hour = (
            state.new_zeros(count * (self.unknown_category + 1)).scatter_add_(0, cell, weight).view(count, -1)
            for weight in (named, named * familiar.habits[features.HOUR].sqrt())
        )
        described = functional.embedding_bag(
            at(crowd, query) + familiar.venue, self.crowds.description, offsets(venues[:, 0]), mode="sum"
        )
        profile = (share @ network.category_in.weight + described @ network.describe.weight.T) * (2 / (venues + 2))

        weekday = weekday_of(asked.local)
        clock = torch.stack(features.clock_basis(torch, hour_of(asked.local).float(), weekday), 1)
        gap = features.gap_bins(
            features.gap_level(torch, asked.gap).float()[:, None], torch.arange(features.GAP_BINS, device=self.device)
        )
        totals = (
            state.new_zeros(len(features.HABITS), count)
            .scatter_add_(1, query.expand_as(familiar.habits), familiar.habits)
            .T
        )
        extent = 0.5 * features.squash(torch, torch.cat([venues, totals], 1))
        situation = torch.cat([clock, functional.one_hot(weekday.long(), 7), gap, extent], 1)
        intent = network.intent(state * known[:, None], self._embed(last_venue, crowd), profile, situation)
        taste = intent.category_taste @ network.category_out.weight.T
        return Batch(familiar, intent, clock, crowd, last_venue, position, located, share, by_hour, taste)

    def choices(self, batch: Batch) -> Tensor:
        """Log-probabilities [n, FAMILIAR + 1] of returning to each familiar venue and, last, of exploring."""
        familiar = batch.familiar
        count = len(batch.crowd)
        blocks = (familiar.query.bincount(minlength=count) + BLOCK - 1) // BLOCK
        query = torch.repeat_interleave(blocks)
        slot = at(offsets(blocks) * BLOCK, familiar.query) + familiar.rank
        entry = (
            slot.new_zeros(len(query) * BLOCK)
            .scatter_(0, slot, torch.arange(len(slot), device=self.device))
            .view(-1, BLOCK)
        )

        shared, direct = self._shared(batch, query, at(familiar.venue, entry))
        own = [at(row, entry) for row in (*features.squash(torch, familiar.habits), *familiar.recency)]
        scores = self.network.returning(torch.stack([*shared, *own]), at(batch.intent.return_context, query)) + direct
        table = scores.new_full((count * features.FAMILIAR,), -math.inf)
        table = table.scatter(0, familiar.query * features.FAMILIAR + familiar.rank, at(scores.flatten(), slot)).view(
            count, -1
        )
        return torch.cat([table, batch.intent.explore_logit], 1).log_softmax(1)

    def explore_scores(self, batch: Batch, queries: Tensor, candidates: Tensor) -> Tensor:
        """Unnormalised scores [m, c] for some of the batch's queries; minus infinity at a familiar venue."""
        familiar = batch.familiar
        crowds = self.crowds
        row = at(
            queries.new_full((len(batch.crowd),), -1).scatter_(
                0, queries, torch.arange(len(queries), device=self.device)
            ),
            familiar.query,
        )
        theirs = (row >= 0).nonzero()[:, 0]
        anchors = ((row >= 0) & (familiar.rank < features.ANCHORS)).nonzero()[:, 0]
        owner = at(row, anchors)
        rank = at(familiar.rank, anchors)

        linked, strength = read_links(
            crowds.covisits, at(batch.crowd, at(familiar.query, anchors)) + at(familiar.venue, anchors)
        )
        covisits = summed_onto(candidates, owner, linked, strength * features.covisit_decay(rank)[:, None])

        # Measured from the user's position, or float32 would lose the metres in the Earth's radius.
        origin = batch.position[queries, None]
        points = origin.new_zeros(len(queries), features.ANCHORS, 3)
        weights = torch.zeros_like(points)
        points[owner, rank] = self.histories.point[:, at(familiar.row, anchors)].T - origin[owner, 0]
        weights[owner, rank] = familiar.habits[[features.VISITS, features.HOUR, features.WEEK]][:, anchors].T.sqrt()
        places = (at(self.point, candidates) - origin).mT
        with torch.autocast(self.device.type, enabled=False):
            squared_km = torch.baddbmm(
                points.square().sum(2, True) + places.square().sum(1, True), points, places, alpha=-2
            )
            nearness = weights.mT @ squared_km.clamp_(min=0).add_(features.HOME_SOFTENING_KM2).reciprocal_()

        shared, direct = self._shared(batch, queries, candidates)
        values = torch.stack([*shared, features.squash(torch, covisits), *features.home(torch, nearness).unbind(1)])
        scores: Tensor = self.network.exploring(values, at(batch.intent.explore_context, queries)) + direct
        is_familiar = summed_onto(
            candidates, at(row, theirs), at(familiar.venue, theirs)[:, None], strength.new_ones(len(theirs), 1)
        )
        return scores.masked_fill(is_familiar > 0, -math.inf)

    def _shared(self, batch: Batch, query: Tensor, venue: Tensor) -> tuple[list[Tensor], Tensor]:
        """For queries [n] and venues [n, c]: the `SHARED` features, and the terms that join the score directly."""
        crowds = self.crowds
        crowd = at(batch.crowd, query)
        intent = batch.intent
        statistics, hours = at(crowds.description, crowd[:, None] + venue).mT.split(
            [len(features.STATISTICS), features.CLOCK_SIZE], 1
        )
        lift, hours_taste = (torch.stack([at(batch.clock, query), at(intent.hours_taste, query)], 1) @ hours).unbind(1)

        located = at(batch.located, query)[:, None]
        knot = features.knot_position(
            torch, (at(self.point, venue) - at(batch.position, query)[:, None]).square().sum(2).sqrt()
        )
        nearness = curve(at(intent.slopes, query), knot) * located
        onward = read_links(crowds.transitions, crowd + at(batch.last_venue, query))
        transitions = summed_onto(venue, torch.arange(len(query), device=self.device), *onward)
        cell = query[:, None] * (self.unknown_category + 1) + at(self.category, venue)
        shared = [
            *statistics.unbind(1),
            features.curve_feature(nearness.detach()),
            features.distance_feature(knot) * located,
            features.own_hours(torch, lift.detach()),
            features.squash(torch, transitions),
            features.squash(torch, at(batch.category_share.flatten(), cell)),
            features.squash(torch, at(batch.category_hour.flatten(), cell)),
        ]
        return shared, nearness + hours_taste + at(batch.category_taste.flatten(), cell)

    def _embed(self, venue: Tensor, crowd: Tensor | int) -> Tensor:
        return self.network.embed_venue(at(self.category, venue), at(self.crowds.description, crowd + venue))
