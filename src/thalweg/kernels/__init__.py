"""Numba loops. Importing one loads the compiler, so callers import them on first need."""
