"""Any source to grids: named columns of cells, as they were typed, which come piece by piece.

`sources` tells the format, after `archives` has unpacked the file if need be. Then:

a data frame       frames
Parquet or JSON    typed_files
a workbook         workbook, with sheet and merged
a text file        delimited, which joins four steps:
                       bytes → UTF-8            decoding
                       UTF-8 → blocks of rows   text
                       which separator?         dialect, with borders, spaced, aligned and printouts
                       a block → cells          parser, with plain_numbers and splitting

In text files and workbooks, `layout`, `header` and `exports` find where the table starts.
`margins`, `totals` and `closing` drop the rows that are not data, and `seams` refuses a second
table. All of these go by the `shapes` of cells. `stack` lines up the columns of several files.
"""
