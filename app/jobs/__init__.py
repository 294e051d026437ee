"""The retraining queue and its worker."""
