"""The recurrent networks that the CARA paper compares itself with. Equation numbers are that paper's."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ml.datasets.dataset import Dataset
from ml.kernels.cell import STATE_LIMIT
from ml.models.network import dot
from ml.models.recurrent import Calendar, Recurrent, Steps, log_hours
from ml.settings import TrainingSettings
from ml.training.timeline import QueryBatch, Timeline

HOUR_IDS = 1_024
KILOMETRE_IDS = 128
MATRIX_BINS = 8


class GruCell(nn.Module):
    """Equations 2 to 4. Inputs are [..., 3d], for z, r and the candidate, then whatever a subclass needs."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.size = size
        self.from_state = nn.Linear(size, 2 * size, bias=False)
        self.from_kept = nn.Linear(size, size, bias=False)

    def forward(self, state: Tensor, inputs: Tensor) -> Tensor:
        gates_in, candidate_in, extra = inputs.split([2 * self.size, self.size, inputs.shape[-1] - 3 * self.size], -1)
        seen = self.seen(state, extra)
        update, reset = torch.sigmoid(gates_in + self.from_state(seen)).chunk(2, -1)
        candidate = torch.tanh(candidate_in + self.recalled(reset * seen, extra))
        return self.output(state + update * (candidate - state), extra)

    def seen(self, state: Tensor, extra: Tensor) -> Tensor:
        return state

    def recalled(self, kept: Tensor, extra: Tensor) -> Tensor:
        return self.from_kept(kept)

    def output(self, state: Tensor, extra: Tensor) -> Tensor:
        return state


def joined(*parts: Tensor) -> Tensor:
    shape = torch.broadcast_shapes(*(part.shape[:-1] for part in parts))
    return torch.cat([part.expand(*shape, -1) for part in parts], -1)


class Rnn(Recurrent):
    """A GRU over the venues alone, scored by equation 1."""

    def __init__(self, data: Dataset, settings: TrainingSettings) -> None:
        super().__init__(data, settings)
        self.from_venue = nn.Linear(self.size, 3 * self.size)
        self.cell = GruCell(self.size)

    def prepare(self, steps: Steps) -> Tensor:
        return self.from_venue(steps.venue)

    def scores(self, timeline: Timeline, queries: QueryBatch, state: Tensor, candidates: Tensor) -> Tensor:
        return dot(self.user(queries.user) + state, self.venue(candidates))


class Matrices(nn.Module):
    """A d-by-d matrix for each bin, stored as an offset from the identity so that small weights pass inputs on."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.offsets = nn.Parameter(torch.zeros(MATRIX_BINS, size * size))

    def between(self, position: Tensor) -> Tensor:
        bins = torch.arange(MATRIX_BINS, device=position.device)
        return (1 - (position.clamp(max=MATRIX_BINS - 1)[..., None] - bins).abs()).clamp(min=0) @ self.offsets

    def nearest(self, position: Tensor) -> Tensor:
        return functional.embedding(position.round().long().clamp(max=MATRIX_BINS - 1), self.offsets)


def transformed(vector: Tensor, offset: Tensor) -> Tensor:
    return vector + (offset.unflatten(-1, (vector.shape[-1], -1)) * vector[..., None, :]).sum(-1)


class StGru(Rnn):
    """ST-RNN's input transform in a GRU: matrices interpolated between gap bins and between distance bins."""

    def __init__(self, data: Dataset, settings: TrainingSettings) -> None:
        super().__init__(data, settings)
        self.by_gap = Matrices(self.size)
        self.by_distance = Matrices(self.size)

    def prepare(self, steps: Steps) -> Tensor:
        venue = transformed(
            transformed(steps.venue, self.by_gap.between(steps.gap)), self.by_distance.between(2 * steps.distance)
        )
        return super().prepare(steps._replace(venue=venue))


class CaGru(Rnn):
    """CA-RNN in a GRU: the calendar picks the input's matrix and the gap's bin the state's, also when scoring."""

    class Cell(GruCell):
        def seen(self, state: Tensor, extra: Tensor) -> Tensor:
            return transformed(state, extra)

    def __init__(self, data: Dataset, settings: TrainingSettings) -> None:
        super().__init__(data, settings)
        self.by_calendar = Calendar(self.size**2)
        self.asked_by_calendar = Calendar(self.size**2)
        self.by_gap = Matrices(self.size)
        self.asked_by_gap = Matrices(self.size)
        self.cell = self.Cell(self.size)

    def prepare(self, steps: Steps) -> Tensor:
        return joined(
            self.from_venue(transformed(steps.venue, self.by_calendar(steps.calendar))), self.by_gap.nearest(steps.gap)
        )

    def scores(self, timeline: Timeline, queries: QueryBatch, state: Tensor, candidates: Tensor) -> Tensor:
        query = self.user(queries.user) + transformed(state, self.asked_by_gap.nearest(log_hours(queries)))
        return dot(transformed(query, self.asked_by_calendar(queries.calendar)), self.venue(candidates))


class TimeGru(Recurrent):
    """Equations 5 and 6."""

    class Cell(GruCell):
        def recalled(self, kept: Tensor, extra: Tensor) -> Tensor:
            return super().recalled(kept * extra, extra)

    def __init__(self, data: Dataset, settings: TrainingSettings) -> None:
        super().__init__(data, settings)
        self.from_venue = nn.Linear(self.size, 4 * self.size)
        self.cell = self.Cell(self.size)
        self.gap_weight = nn.Parameter(torch.zeros(self.size))

    def prepare(self, steps: Steps) -> Tensor:
        inputs, time_gate = self.from_venue(steps.venue).split([3 * self.size, self.size], -1)
        return joined(inputs, torch.sigmoid(time_gate + torch.sigmoid(steps.gap[..., None] * self.gap_weight)))


class Quantised(Recurrent):
    """Section 3.3.3: the context as embeddings of the calendar, whole hours and whole kilometres."""

    def __init__(self, data: Dataset, settings: TrainingSettings) -> None:
        super().__init__(data, settings)
        self.calendar = Calendar(self.size)
        self.hours = nn.Embedding(HOUR_IDS, self.size)
        self.kilometres = nn.Embedding(KILOMETRE_IDS, self.size)
        self.from_all = nn.Linear(4 * self.size, 3 * self.size)

    def context(self, steps: Steps) -> tuple[Tensor, Tensor, Tensor]:
        hours, kilometres = (logged.expm1().ceil().long() for logged in (steps.gap, steps.distance))
        return (
            self.calendar(steps.calendar),
            self.hours(hours.clamp(max=HOUR_IDS - 1)),
            self.kilometres(kilometres.clamp(max=KILOMETRE_IDS - 1)),
        )


class CGru(Quantised):
    """Equation 7, with the recurrent terms inside the sigmoids and tanh for the candidate."""

    class Cell(GruCell):
        def recalled(self, kept: Tensor, extra: Tensor) -> Tensor:
            return super().recalled(kept, extra) * extra

    def __init__(self, data: Dataset, settings: TrainingSettings) -> None:
        super().__init__(data, settings)
        self.from_context = nn.Linear(3 * self.size, 3 * self.size, bias=False)
        self.cell = self.Cell(self.size)

    def prepare(self, steps: Steps) -> Tensor:
        context = joined(*self.context(steps))
        sizes = [2 * self.size, self.size]
        gates, candidate = self.from_all(joined(steps.venue, context)).split(sizes, -1)
        on_gates, on_recalled = self.from_context(context).split(sizes, -1)
        return joined(gates * on_gates, candidate, on_recalled)


class LatentCross(Quantised):
    """Equation 8, with the context embeddings summed. Its state can grow as CARA's does, and is clamped alike."""

    class Cell(GruCell):
        def output(self, state: Tensor, extra: Tensor) -> Tensor:
            return ((1 + extra) * state).clamp(-STATE_LIMIT, STATE_LIMIT)

    def __init__(self, data: Dataset, settings: TrainingSettings) -> None:
        super().__init__(data, settings)
        self.cell = self.Cell(self.size)

    def prepare(self, steps: Steps) -> Tensor:
        time, gap, distance = self.context(steps)
        return joined(self.from_all(joined(steps.venue, time, gap, distance)), time + gap + distance)
