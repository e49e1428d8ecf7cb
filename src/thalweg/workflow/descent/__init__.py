"""Gradient descent to watch and learn from."""
