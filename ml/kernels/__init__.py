"""The inner loops of a request, compiled by Numba.

A kernel checks the indices and sizes of its arguments. Weights are checked once, when a model version is loaded.
"""
