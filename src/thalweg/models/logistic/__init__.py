"""Logistic regression, and the objective that it shares with the linear SVM."""
