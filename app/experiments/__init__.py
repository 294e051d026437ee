"""Randomised experiments on what users are shown."""
