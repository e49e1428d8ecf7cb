"""The estimators. Each is a function of one block of rows, a merge and a small solver."""
