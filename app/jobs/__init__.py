"""The queue of retrains and refreshes, and its worker."""
