"""The loops of a request, compiled by Numba. None checks an index, so their callers check shapes first."""
