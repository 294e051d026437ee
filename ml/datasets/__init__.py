"""Venues and check-ins as arrays for training and evaluation, in memory or on disk."""
