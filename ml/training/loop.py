"""The one training loop: seeded batches, weight averaging, early stopping, and no non-finite result."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import torch
from torch import Tensor, distributed, nn

from ml.errors import TrainingError
from ml.settings import Run, TrainingSettings

GRADIENT_LIMIT = 5.0
# Small data gets smaller batches, so that an epoch still takes enough steps to learn something.
FEWEST_BATCHES = 24


class Objective(ABC):
    """A network, and the examples that it learns from."""

    network: nn.Module
    device: torch.device
    # An example is a row or a window of rows; together they hold this many targets.
    examples: int
    targets: int

    @abstractmethod
    def loss(self, examples: Tensor) -> Tensor:
        """The mean loss of these examples."""

    @abstractmethod
    def validate(self) -> float | None:
        """How well the network does on the held-out rows, higher being better, or None if there are none."""


@dataclass(frozen=True)
class Fitted:
    epoch: int
    scores: list[float]


def fit(objective: Objective, settings: TrainingSettings, run: Run) -> Fitted:
    """Leave the network holding the weights of its best epoch, in evaluation mode."""
    network = objective.network
    weights = list(network.parameters())
    step = _Step(objective, settings)
    batches = max(
        1,
        min(objective.examples // step.processes, max(FEWEST_BATCHES, round(objective.targets / settings.batch_size))),
    )
    # A process keeps to one run of examples, so that a user's windows, which hand on their states, stay together.
    share = torch.arange(objective.examples).tensor_split(step.processes)[step.rank]
    average = _Average(weights, span=settings.averaging * batches)
    order = torch.Generator().manual_seed(run.seed)
    scores: list[float] = []
    best_epoch = 0
    best = _copy(weights)

    for epoch in range(1, settings.epochs + 1):
        network.train()
        total = torch.zeros((), device=objective.device)
        shuffled = share[torch.randperm(len(share), generator=order)].to(objective.device)
        for done, examples in enumerate(shuffled.tensor_split(batches)):
            run.progress((epoch - 1 + done / batches) / settings.epochs, f"epoch {epoch}")
            total += step(examples)
            average.update()

        network.eval()
        latest = _copy(weights)
        _assign(weights, average.weights)
        with torch.no_grad():
            score = step.agree(objective.validate())
        if not all(bool(values.isfinite().all()) for values in (total, *weights)) or not math.isfinite(score or 0):
            raise TrainingError(f"the loss or a weight became non-finite in epoch {epoch}: lower the learning rate")
        if score is None or score > max(scores, default=-math.inf):
            best_epoch = epoch
            best = _copy(weights)
        if score is not None:
            scores.append(score)
        if epoch - best_epoch >= settings.patience:
            break
        _assign(weights, latest)

    _assign(weights, best)
    return Fitted(best_epoch, scores)


class _Step:
    """One update of the weights, in this process alone or, under `torchrun`, averaged over all of them."""

    def __init__(self, objective: Objective, settings: TrainingSettings) -> None:
        network = objective.network
        rate = settings.learning_rate
        sparse = {module.weight for module in network.modules() if isinstance(module, nn.Embedding) and module.sparse}
        self.dense = [weight for weight in network.parameters() if weight not in sparse]
        self.optimizers: list[torch.optim.Optimizer] = []
        if self.dense:
            self.optimizers.append(torch.optim.AdamW(self.dense, rate, weight_decay=settings.weight_decay, fused=True))
        if sparse:
            self.optimizers.append(torch.optim.SparseAdam(list(sparse), rate))
        self.loss: nn.Module = _Loss(objective)
        self.rank, self.processes = (
            (distributed.get_rank(), distributed.get_world_size()) if distributed.is_initialized() else (0, 1)
        )
        if self.processes > 1:
            self.loss = nn.parallel.DistributedDataParallel(self.loss, find_unused_parameters=True)
            # The weights start alike, but dropout and negatives must not.
            torch.manual_seed(torch.initial_seed() + self.rank)

    def __call__(self, examples: Tensor) -> Tensor:
        self.loss.zero_grad()
        loss: Tensor = self.loss(examples)
        loss.backward()
        nn.utils.clip_grad_norm_(self.dense, GRADIENT_LIMIT, foreach=True)
        for optimizer in self.optimizers:
            optimizer.step()
        return loss.detach()

    def agree(self, score: float | None) -> float | None:
        """Every process must stop at the same epoch."""
        scores = [score]
        if self.processes > 1:
            distributed.broadcast_object_list(scores)
        return scores[0]


class _Loss(nn.Module):
    def __init__(self, objective: Objective) -> None:
        super().__init__()
        self.network = objective.network
        self.objective = objective

    def forward(self, examples: Tensor) -> Tensor:
        return self.objective.loss(examples)


class _Average:
    """An exponential moving average of the weights over about `span` steps."""

    def __init__(self, weights: list[nn.Parameter], span: float) -> None:
        self.live = weights
        self.span = span
        self.steps = 0
        self.weights = _copy(weights) if span > 1 else [weight.detach() for weight in weights]

    @torch.no_grad()
    def update(self) -> None:
        self.steps += 1
        if self.span > 1:
            # The span grows with the run, so that the random start is soon forgotten.
            share = 1 / min(self.span, 1 + self.steps / 4)
            for averaged, weight in zip(self.weights, self.live, strict=True):
                averaged.lerp_(weight, share)


def _copy(weights: list[nn.Parameter]) -> list[Tensor]:
    return [weight.detach().clone() for weight in weights]


@torch.no_grad()
def _assign(weights: list[nn.Parameter], values: list[Tensor]) -> None:
    for weight, value in zip(weights, values, strict=True):
        weight.copy_(value)
