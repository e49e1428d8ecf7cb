"""What the cells of a column mean.

`Cells` reads a piece of a column as `numbers` (less any `measures`), as `dates` or as `labels`.
A `Survey` counts how many cells fit each way, `decide` chooses one from those counts, and a
`Converter` applies it.
"""
