"""Neural networks, in the order in which to read them:

network     the forward pass and backpropagation
steps       one step of descent for each batch; `compiled` replays the same steps without Python
schedule    the learning rate of each step
training    an epoch of steps, and what is done when one diverges
fitting     a whole fit, with early stopping; `lbfgs` is the solver that needs no batches
estimators  MLPClassifier and MLPRegressor, with their `parameters` and `fitted` state
examples    the rows as a network takes them, after `scaling`
"""
