"""Failures whose message is written for the user."""


class CaraError(Exception):
    """Names the cause and, where there is one, the remedy."""


class DataError(CaraError):
    """The input cannot be used as it is."""


class TrainingError(CaraError):
    """Training made no usable weights."""


class ModelFormatError(CaraError):
    """A stored model version is damaged, or newer than this release."""
