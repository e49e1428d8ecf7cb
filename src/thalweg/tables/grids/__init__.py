"""Any source to grids: named columns of cells, as they were typed, which come piece by piece.

`sources` tells the format, and `frames`, `typed_files`, `workbook` or `delimited` reads it. Text
goes from bytes (`archives`, `decoding`) to rows (`dialect`, `splitting`, `parser`, `plain`). In
text and workbooks, `layout` finds where the table starts, and `margins` drops the rows that are
not data. `stack` lines up the columns of several files.
"""
