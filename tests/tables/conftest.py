import pytest

from thalweg.tables.read import ReadOptions, read_table


@pytest.fixture
def saved(tmp_path):
    """Save text or bytes as a file."""

    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(saved):
    """Read text or bytes as a file would be read."""

    def read(content, like=(), target=None, **options):
        return read_table(saved(content), ReadOptions(**options), like, target)

    return read


@pytest.fixture
def column(read):
    """Read cells as the column `x`, beside one that tells nothing about their spelling."""

    def column(cells, separator=",", name="x", **options):
        lines = [f"{name}{separator}n", *(f'"{cell}"{separator}1' for cell in cells)]
        table = read("\n".join(lines), **options)
        return table.columns[0].type, table.values[name].to_list(), " ".join(table.notes)

    return column
