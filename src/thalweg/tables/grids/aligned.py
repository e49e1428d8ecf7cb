"""Columns that are lined up with spaces, as pandas and R print them.

A gutter is a run of places that are blank in every line. Gutters show where each cell is, though
it may be blank or hold spaces itself.
"""

import re
from itertools import dropwhile, groupby, pairwise

from thalweg.tables.grids.shapes import Row, filled, has_number, shape_of
from thalweg.tables.grids.splitting import SPACES, Quoter, in_quotes

Span = tuple[int, int]  # a column's first place in the line, and the one after its last

_BITS = b"1" * 32 + b"0" + b"1" * 223  # 0 for a space
_QUOTED = re.compile(r'(?<!\S)"[^"]*"(?!\S)')
# A cell that is really two: it has padding inside, or is numbers other than those of 1 234.
_TWO_CELLS = re.compile(r'(?m)^(?!").*  |^(?!-?\d{1,3}(?: \d{3})+\b)[-+.\de]+(?: [-+.\de]+)+$')


def by_alignment(sample: str, separator: str) -> Quoter | None:
    """If the columns are lined up, and splitting at each space would misplace some cell.

    `separator` is what seemed to split the lines. It does not, if the header lacks it.
    """
    if "  " not in sample and not (separator == SPACES and "\t" in sample):
        return None
    lines = [line.rstrip() for line in sample.split("\n")]
    table = max((list(run) for kept, run in groupby(lines, bool) if kept), key=len)
    # A title or a footer may touch the table, but is not padded.
    above_footer = list(dropwhile(_is_unpadded, table[::-1]))[::-1]
    for some in table, above_footer, list(dropwhile(_is_unpadded, above_footer)):
        if len(some) < 3 or (separator != SPACES and separator in some[0]):
            return None
        some = [line.expandtabs() for line in some]
        if spans := _columns(some):
            cells = ([line[slice(*span)].rstrip() for line in some[1:]] for span in spans)
            if any(all(cell.endswith(separator) for cell in column) for column in cells):
                return None
            return _quoter(some, spans, set(filter(_is_unpadded, lines)) - set(some))
    return None


def _is_unpadded(line: str) -> bool:
    return "  " not in line and "\t" not in line


def _columns(lines: list[str]) -> list[Span]:
    """The span of each column; none, unless the lines make a table that has numbers."""
    spans = _spans(lines)
    names = _cells(lines[0], spans)
    if not has_number(names) or not names[0]:
        spans = _joined(lines, spans)
    columns = [[line[start:end].strip() for line in lines] for start, end in spans]
    is_table = len(spans) > 1 and any(has_number(cells[1:]) for cells in columns)
    if not is_table or all(map(_is_unpadded, lines)):
        return []
    names = [cells[0] for cells in columns]
    if _is_unpadded(lines[0]) and not all(names[1:]):  # a title
        return []
    if _splits_evenly(lines) and any(_hides_numbers(lines, span) for span in spans):
        return []
    # Only the columns of an index, which come first, may lack a name.
    is_even = all(dropwhile(lambda name: not name, names)) or has_number(names)
    cells = "\n".join(cell for cells in columns for cell in cells if " " in cell)
    return spans if is_even and not _TWO_CELLS.search(cells) else []


def _splits_evenly(lines: list[str]) -> bool:
    return len({len(line.split()) for line in lines}) == 1


def _hides_numbers(lines: list[str], span: Span) -> bool:
    """Whether it is two columns one space apart, as `male 34` is under `sex age`. But pandas and R
    set `Group 1` flush right under its name."""
    name, *cells = (line[slice(*span)].rstrip() for line in lines)
    is_printed = all(len(cell) == len(name) for cell in cells) and not has_number(name.split())
    words = [cell.split() for cell in cells if '"' not in cell]
    ends = sum(len(some) > 1 and has_number(some[-1:]) for some in words)
    return ends == len(cells) and len(name.split()) > 1 and not is_printed


def _spans(lines: list[str]) -> list[Span]:
    """What lies between the gutters."""
    taken = 0  # a bit for each place
    for line in lines:
        solid = _QUOTED.sub(lambda cell: "x" * len(cell[0]), line) if '"' in line else line
        taken |= int(solid.encode("ascii", "replace").translate(_BITS)[::-1], 2)
    return [run.span() for run in re.finditer("1+", f"{taken:b}"[::-1])]


def _joined(lines: list[str], spans: list[Span]) -> list[Span]:
    """The space in `floor area` or `New York` may happen to be blank in every line. The part
    beside it then has a name and no cells, or cells and no name."""

    def is_part(span: Span) -> bool:
        name, *cells = (line[slice(*span)].strip() for line in lines)
        if name or span != spans[0]:
            return not (name and any(cells))
        # The labels of an index have no name either, but numbers or padding set them apart.
        return not any(has_number(_cells(line, spans[:2])) for line in lines)

    def touches(part: Span, left: Span, right: Span) -> bool:
        holding = (line for line in lines if line[slice(*part)].strip())
        return all(re.fullmatch(r"\S \S", line[left[1] - 1 : right[0] + 1]) for line in holding)

    def is_flush_right(span: Span) -> bool:
        cells = (line.ljust(span[1])[slice(*span)] for line in lines)
        return all(cell[-1] != " " for cell in cells if cell.strip())

    spans = spans.copy()
    for at in reversed(range(len(spans))):
        if is_part(part := spans[at]):
            before = at > 0 and touches(part, spans[at - 1], part)
            after = at + 1 < len(spans) and touches(part, part, spans[at + 1])
            if after and (not before or is_flush_right(spans[at + 1])):
                spans[at : at + 2] = [(part[0], spans[at + 1][1])]
            elif before:
                spans[at - 1 : at + 1] = [(spans[at - 1][0], part[1])]
    return spans


def _cells(line: str, spans: list[Span]) -> Row:
    return [line[start:end].strip() for start, end in spans]


def _quoter(table: list[str], spans: list[Span], remarks: set[str]) -> Quoter | None:
    """None if the table needs no quotes, since it is read far faster without them."""
    names, *rows = (_cells(line, spans) for line in table)
    fixed = {table[0]: names} | {line: [line] for line in remarks if not _is_row(line, spans)}
    index = rows[0][: filled(rows[0])]
    levels = 0
    if set(map(shape_of, index)) == {"word"} and not any(names[: len(index)]):
        # pandas names the levels of an index on a line of their own.
        levels = len(index)
        fixed |= {table[0]: index + names[levels:], table[1]: []}
    is_plain = all(cell and " " not in cell for row in rows for cell in row)
    if is_plain and all(name and " " not in name for name in names):
        return None

    above = [""] * (levels - 1)

    def quote(found: re.Match[str]) -> str:
        line = found[0].rstrip().expandtabs()
        cells = fixed.get(line, None if is_plain else _cut(line, spans))
        if cells is None or not line:
            return line
        if line not in fixed:  # pandas prints an index's outer labels only where they change
            above[:] = cells[: len(above)] = [a or b for a, b in zip(cells, above, strict=False)]
        return in_quotes(cell[1:-1] if _QUOTED.fullmatch(cell) else cell for cell in cells)

    return lambda text: re.sub(r"[^\r\n]+", quote, text)


def _is_row(line: str, spans: list[Span]) -> bool:
    cells = _cut(line, spans)
    return cells is not None and has_number(cells)


def _cut(line: str, spans: list[Span]) -> Row | None:
    """The cells of any line, or None if it is not lined up. One from beyond the sample may reach
    into the gutters, and is cut at the widest gap in each."""
    line, cuts = line.ljust(spans[-1][1]), [0]
    for (_, start), (end, _) in pairwise(spans):
        gap = max(re.findall(" +", line[start:end]), key=len, default="")
        if not gap:
            return None
        cuts.append(line.index(gap, start))
    return _cells(line, list(pairwise([*cuts, len(line)])))
