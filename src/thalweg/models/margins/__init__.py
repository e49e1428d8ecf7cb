"""What logistic regression and the linear SVM share: a loss of the scores Xw + b, and a penalty.

`objective` is that cost J, and `hessian` its curvature. `strategy` chooses how to descend, and
`linear_classifier` is what the estimators inherit. The other files serve those four.
"""
