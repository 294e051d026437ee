"""Training a model version for service, and deciding whether it may go live."""
