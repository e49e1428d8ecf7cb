"""Logistic regression, and what it shares with the linear SVM.

`regression` is the estimator, `objective` its cost J, and `hessian` J's curvature. `strategy`
chooses how to descend. The other files serve those four.
"""
