"""Throwaway servers and processes on loopback, for the benchmarks and the tests."""
