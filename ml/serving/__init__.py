"""Scoring one request at a time, in NumPy. Nothing here imports torch."""
