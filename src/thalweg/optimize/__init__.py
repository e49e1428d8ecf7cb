"""Losses and solvers. A solver sees statistics or callables, never rows."""
