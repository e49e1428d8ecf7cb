"""Linear models of a quantity, and their cost function."""
