"""Simulated data for the demo, the tests and the benchmarks. None of it describes real people or places."""
