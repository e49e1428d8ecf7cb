"""Linear models of a quantity, and their cost function.

`cost` is J as the lectures write it. The estimators are in `regression` (solved in `squares`),
`lasso`, `quantile` and `sgd`. The other files serve those.
"""
