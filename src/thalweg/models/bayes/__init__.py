"""Naive Bayes. `base` holds Bayes' rule, and each other file one kind of P(x | class)."""
