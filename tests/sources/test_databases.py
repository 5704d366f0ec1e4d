import subprocess
import sys
import traceback
from urllib.parse import urlsplit

import duckdb
import ibis
import pyarrow as pa
import pytest

import azoic_sql as az
from azoic_sql.errors import DataError, QueryError, UsageError
from azoic_sql.sources import describe, read


@pytest.fixture
def database(tmp_path):
    path = tmp_path / "it's.duckdb"
    with duckdb.connect(path) as connection:
        connection.execute("""
            CREATE TABLE data AS FROM (VALUES (0, 1), (4, 2)) AS book(y, s);
            CREATE SCHEMA archive;
            CREATE VIEW archive."Old book" AS SELECT y, -s AS s FROM main.data""")
    return path


def test_a_duckdb_file_is_read_and_left_as_it_was(database):
    before = database.read_bytes()
    assert az.gini(read(database, table="DATA"), "y", "s") == 0.5
    assert az.gini(read(f"duckdb://{database}", table="archive.old book"), "y", "s") == -0.5
    assert database.read_bytes() == before
    assert list(database.parent.iterdir()) == [database]


def test_the_table_must_be_named_unless_it_is_the_only_one(database):
    with pytest.raises(UsageError, match=r"table=.*'archive\.Old book', 'data'"):
        read(database)
    with pytest.raises(DataError, match="Did you mean 'data'"):
        read(database, table="dta")
    with duckdb.connect(database) as connection:
        connection.execute("DROP SCHEMA archive CASCADE")
    assert az.gini(database, "y", "s") == 0.5
    duckdb.connect(database).close()  # The call has let the file go.


def test_a_file_that_this_process_is_writing(database):
    with duckdb.connect(database), pytest.raises(DataError, match=r"is locked.*Close it"):
        read(database, table="data")


def test_a_file_that_another_process_is_writing(database):
    script = "import duckdb, sys; held = duckdb.connect(sys.argv[1]); print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, database], **pipes) as writer:
        writer.stdout.readline()
        with pytest.raises(DataError, match=r"is locked.*Close it"):
            read(database, table="data")
        writer.communicate(b"\n")


def test_a_file_that_is_no_database(save):
    with pytest.raises(DataError, match=r"Cannot open .*book\.duckdb"):
        read(save("y\n1\n", "book.duckdb"))


def whole_story(error):
    """Everything that a traceback or a log could show, suppressed causes too."""
    assert error.__cause__ is None
    assert error.__context__ is None
    return "".join(traceback.format_exception_only(error))


@pytest.mark.parametrize(
    ("url", "options", "failure", "message"),
    [
        ("postgres://ann:hunter2@db/book", {}, None, "Say which table of postgres://db/book"),
        ("postgres://ann:hunter2/x@db/book", {"table": "t"}, None, "percent-encoded"),
        ("postgres://ann:hunter2@db/book", {"threads": 1}, None, "threads cannot be set"),
        ("jdbc:postgresql://ann:hunter2@db/book", {}, None, "Cannot read jdbc:postgres"),
        ("host=db password=hunter2", {}, None, "no file or folder"),
        ("gs://ann:hunter2@bucket/lake", {}, None, "Cannot read gs://"),
        ("s3://ann:hunter2@bucket/lake", {}, None, "AWS_SECRET_ACCESS_KEY"),
        ("postgresql://ann:hunter2@db/b", {"table": "t"}, ImportError(), '".[postgres]"'),
        ("trino://ann:hunter%32@db/b", {"table": "t"}, OSError("sent hunter2"), "sent ***"),
    ],
)
def test_no_refusal_shows_the_password(monkeypatch, url, options, failure, message):
    def connect(url):
        raise failure

    monkeypatch.setattr(ibis, "connect", connect)
    with pytest.raises((DataError, UsageError, QueryError)) as caught:
        read(url, **options)
    assert message in whole_story(caught.value)
    assert "hunter" not in whole_story(caught.value)


@pytest.mark.engines
def test_postgres_by_url(postgres):
    postgres.load("by_url", pa.table({"y": [0, 4], "s": [1, 2]}))
    table = read(postgres.url, table="public.by_url")
    assert az.gini(table, "y", "s") == 0.5
    assert describe(table) == "by_url on postgres"
    with pytest.raises(DataError, match="Did you mean 'by_url'") as unknown:
        read(postgres.url, table="by_urls")
    assert postgres.password not in whole_story(unknown.value)
    wrong = postgres.url.replace(urlsplit(postgres.url).password, "hunter2")
    with pytest.raises(QueryError, match="authentication failed") as refused:
        read(wrong, table="by_url")
    assert "hunter2" not in whole_story(refused.value)
