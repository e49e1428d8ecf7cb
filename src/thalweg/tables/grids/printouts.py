"""What pandas, Polars, R and DuckDB do to fit a table on a screen, after which it is not whole."""

import re

from thalweg.errors import InputError
from thalweg.tables.findings import quoted
from thalweg.tables.grids.shapes import has_number

_OMISSION = re.compile(
    r"(?m)^(?:│(?: +[·…] +[│┆])+"  # a row of dots in a box
    r"|│.*[│┆] … [│┆].*"  # a column of them
    r"|(?=.*\.{3})\.{2,3}(?: +\.{2,3})+(?= *\r?\n\d)"  # pandas' dots, above a row's number
    # Two dots also mark a missing value, but pandas indents its names past the index.
    r"| .*\n(?:\S.*\n)+?(?P<dots>\.{2,3}(?: +\.{2,3})+)(?= *\r?\n\S)"
    r"| +\S.*  \.\.\.  .*(?=\r?\n\d+ .*  \.\.\.  )"
    r"| \[ reached .* omitted \d+ rows \]|# \S+ (?:with )?[\d,]+ more (?:row|variable).*)"
)
# Two bands of columns, each with its names indented over the same row labels.
_BANDS = re.compile(
    r"(?P<a> .+)\n(\S+) .*\n(\S+) .*\n(?:\S.*\n)*+\r?\n?(?P<b> +[^\W\d].*)\n\2 .*\n\3 "
)


def refuse_printout(sample: str, source: str) -> None:
    remedy = "Save the table itself as CSV."
    if found := _OMISSION.search(sample):
        shown = quoted(" ".join((found["dots"] or found[0]).split()))
        raise InputError(f"{source} is a printout that omits rows or columns: {shown}. {remedy}")
    bands = _BANDS.match(sample)
    names = bands["b"].split() if bands else []
    if bands and not has_number(names) and names != bands["a"].split():
        raise InputError(
            f"{source} is a printout whose columns go on below the first ones, from "
            f"{quoted(names[0])}. {remedy}"
        )
