"""The sizes past which a table is refused. docs/tables.md states them."""

from thalweg.errors import InputError

MAX_COLUMNS = 20_000
MAX_CELL_BYTES = 1_000_000
MAX_ROW_BYTES = 32_000_000
MAX_CATEGORIES = 50_000  # a column with more distinct values is text
MAX_CATEGORY_BYTES = 5_000_000  # of all the categories of a column; longer cells are prose
MAX_WORKBOOK_BYTES = 2_000_000_000  # unpacked
MAX_SHEET_CELLS = 100_000_000  # in the rectangle around the filled cells

# An archive may unpack to any size, as long as it does so at a ratio that real data reach.
MAX_UNPACKING_RATIO = 200
ALWAYS_UNPACKED_BYTES = 100_000_000


def most_unpacked(packed_bytes: int) -> int:
    return max(ALWAYS_UNPACKED_BYTES, MAX_UNPACKING_RATIO * packed_bytes)


def check_width(source: str, width: int) -> None:
    if width > MAX_COLUMNS:
        raise InputError(
            f"{source} has {width:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "A table has one row for each case; if yours has one column for each, transpose it."
        )
