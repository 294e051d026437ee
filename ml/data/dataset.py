"""The types that a `Recommender` is given, under the path that earlier releases had for them."""

from ml.datasets.dataset import TEST, TRAIN, VALIDATION, VISIT, Dataset, Queries, Split, Venues

__all__ = ["TEST", "TRAIN", "VALIDATION", "VISIT", "Dataset", "Queries", "Split", "Venues"]
