import ibis
import pytest

from azoic_sql.engine.duck import run


@pytest.fixture
def fetch():
    """A table's columns as lists, run the way that metrics run their queries."""
    return lambda table: run(table.get_backend().con, ibis.to_sql(table)).to_pydict()


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a file below the test's folder."""

    def write(content, name="book.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
