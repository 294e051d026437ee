"""Offline comparison of recommenders."""
