"""Teaching the starter from several cities, so that it learns what holds in all of them."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from ml.arrays import Array
from ml.catalogue.catalogue import Catalogue
from ml.datasets.dataset import TRAIN, Dataset
from ml.errors import DataError
from ml.kernels.starter_types import CONTEXT, KNOWN_FEATURES, NEW_FEATURES, Head
from ml.models.starter.examples import Columns, Examples
from ml.models.starter.launches import RUN, draw_catalogue, draw_launch, moments
from ml.serving.starter.areas import Areas
from ml.serving.starter.sample import Sample
from ml.serving.starter.type_lifts import Evidence, gather_evidence, stated_lifts, updated
from ml.serving.starter.weights import Starter
from ml.settings import Run

LAUNCHES = 200
RUNS_A_LAUNCH = 5
FEWEST_CHECKINS = 1_000
WIDTH = 8
EPOCHS = 8
BATCH = 256
LEARNING_RATE = 0.02
# This holds the hidden layer and the context's part near zero, which leaves one linear rule where the cities disagree.
PENALTY = 3e-3


class _Head(nn.Module):
    """The torch form of `ml.kernels.starter_types.Head`."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.hidden = nn.Parameter(torch.randn(WIDTH, features) * 0.2)
        self.output = nn.Parameter(torch.randn(WIDTH) * 0.2)
        self.from_context = nn.Parameter(torch.zeros(len(CONTEXT), features + WIDTH))

    def forward(self, values: Tensor, context: Tensor) -> Tensor:
        """Map features [n, venues, features] and contexts [n, `CONTEXT`] to logits [n, venues]."""
        linear, bias = (context @ self.from_context).split([values.shape[2], WIDTH], 1)
        return (values @ linear[..., None])[..., 0] + (values @ self.hidden.T + bias[:, None]).relu() @ self.output

    def penalty(self) -> Tensor:
        return PENALTY * (
            self.hidden.square().sum() + self.output.square().sum() + self.from_context[1:].square().sum()
        )

    def frozen(self) -> Head:
        return Head(*(getattr(self, name).detach().numpy().copy() for name in Head._fields))


def teach_starter(cities: Sequence[Dataset], run: Run) -> Starter:
    """Learn from each city's training rows, or from all of its rows if it has no split."""
    cities = [city if city.split is None else city.select(city.split == TRAIN) for city in cities]
    if len(cities) < 2 or min(map(len, cities)) < FEWEST_CHECKINS:
        raise DataError(f"a starter needs two or more cities, each with {FEWEST_CHECKINS:,} check-ins to learn from")
    catalogues = [Catalogue.of(city.venues) for city in cities]
    evidence = [_evidence(catalogue, city) for catalogue, city in zip(catalogues, cities, strict=True)]
    random = np.random.default_rng(run.seed)
    examples = Examples(random)
    for at, (catalogue, city) in enumerate(zip(catalogues, cities, strict=True)):
        # A city is shown only the others' lifts, as a new installation will be. Its own would be trusted too much.
        borrowed = _lifts([*evidence[:at], *evidence[at + 1 :]])
        areas = Areas(catalogue)
        for number in range(LAUNCHES):
            run.progress(0.6 * (at + number / LAUNCHES) / len(cities), "replaying launches")
            offered = draw_catalogue(catalogue, city, random)
            launch = draw_launch(city, offered, random)
            # Early runs are drawn more often, since the first weeks are what the starter is for.
            starts = np.unique((random.random(RUNS_A_LAUNCH) ** 1.5 * len(launch.user) // RUN).astype(int)) * RUN
            examples.add(moments(offered, launch, starts, borrowed, areas))
    torch.manual_seed(run.seed)
    return Starter(
        _fit_new(examples.new, run.part(0.6, 0.9)), *_fit_known(examples.known, run.part(0.9, 1)), _lifts(evidence)
    )


def _evidence(catalogue: Catalogue, city: Dataset) -> Evidence:
    sample = Sample(catalogue, city.user, city.venue, city.time, city.visits["offset"])
    # A city counts by the root of its size, so that the largest does not speak for all.
    weight = min(1.0, (10_000 / max(len(sample), 1)) ** 0.5)
    return Evidence(*(weight * counts for counts in gather_evidence(catalogue, sample, stated_lifts())))


def _lifts(evidence: Sequence[Evidence]) -> Array:
    return updated(stated_lifts(), Evidence(*np.sum(evidence, 0)))


def _fit_new(columns: Columns, run: Run) -> Head:
    head = _Head(len(NEW_FEATURES))

    def loss(batch: dict[str, Tensor]) -> Tensor:
        logits = head(batch["values"], batch["context"]) + batch["shift"]
        return (logits.logsumexp(1) - logits[:, 0]).mean() + head.penalty()

    _minimise(loss, list(head.parameters()), columns, run)
    return head.frozen()


def _fit_known(columns: Columns, run: Run) -> tuple[Head, Array]:
    head = _Head(len(KNOWN_FEATURES))
    exploring = nn.Parameter(torch.zeros(len(CONTEXT)))

    def loss(batch: dict[str, Tensor]) -> Tensor:
        logits = head(batch["values"], batch["context"]) + batch["shift"]
        explore = batch["context"] @ exploring
        chosen = torch.where(batch["explored"], explore, logits[:, 0])
        return (torch.logaddexp(logits.logsumexp(1), explore) - chosen).mean() + head.penalty()

    _minimise(loss, [*head.parameters(), exploring], columns, run)
    return head.frozen(), exploring.detach().numpy().copy()


def _minimise(
    loss: Callable[[dict[str, Tensor]], Tensor], weights: list[nn.Parameter], columns: Columns, run: Run
) -> None:
    tensors = {name: torch.from_numpy(np.array(rows)) for name, rows in columns.items()}
    size = len(tensors["context"])
    batches = max(size // BATCH, 1)
    optimizer = torch.optim.Adam(weights, LEARNING_RATE)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, EPOCHS * batches)
    for epoch in range(EPOCHS):
        run.progress(epoch / EPOCHS, f"epoch {epoch + 1}")
        for rows in torch.randperm(size).tensor_split(batches):
            optimizer.zero_grad()
            loss({name: tensor[rows] for name, tensor in tensors.items()}).backward()
            optimizer.step()
            schedule.step()
