"""Logistic regression. `margins` has its cost and its solver."""
