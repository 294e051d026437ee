"""Surfaces: places in the caller's app, each with its parameters and rules."""
