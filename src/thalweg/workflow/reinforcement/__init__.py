"""A learned policy, as a model of a table."""
