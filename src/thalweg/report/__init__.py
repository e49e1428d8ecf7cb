"""Figures and offline pages.

`training/` is the report on a trained model, and `explorer/` shows a gradient descent. `unlabelled`
and `reinforcement` are the pages of those commands. Each makes figures of `traces`, in the common
`theme`, and fills one of the `templates/` to give a `page`.
"""
