"""Whole jobs: from a table to a model of it, and the file that holds a model."""
