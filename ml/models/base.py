"""What every recommender offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

from ml.arrays import Array
from ml.datasets.dataset import Dataset, Queries, Split
from ml.settings import Run


class Recommender(ABC):
    # The epoch that held-out rows chose, for the models that train in epochs.
    epoch: int | None = None

    @abstractmethod
    def fit(self, split: Split, run: Run) -> None:
        """Learn from `split.train`."""

    @abstractmethod
    def score(self, data: Dataset, queries: Queries) -> Iterator[Array]:
        """Yield, for each query, a score for every venue. Minus infinity means "not recommended".

        `data` has the vocabularies of the split, and may hold more rows. A query may use only its own history in it.
        """

    def fit_weeks(self, split: Split, run: Run) -> None:
        """Learn what `score_weeks` needs. Override both only if the model has a separate coming-weeks part."""
        self.fit(split, run)

    def score_weeks(self, data: Dataset, queries: Queries, days: float) -> Iterator[Array]:
        """Score as `score` does, but for a visit at any time in the days that follow each query."""
        return self.score(data, queries)


def histories(data: Dataset, queries: Queries) -> Iterator[Array]:
    """Yield each query's venues so far, oldest first."""
    return (data.venue[start:stop] for start, stop in zip(queries.start, queries.stop, strict=True))
