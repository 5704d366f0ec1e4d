"""Running in place: what reaches a warehouse, and what is left there."""

import inspect
import re

import ibis
import numpy as np
import pyarrow as pa
import pytest
import sqlglot
from conformance.compare import assert_same

import azoic_sql as az
from azoic_sql import catalogue, statements
from azoic_sql.engine import drivers
from azoic_sql.reduce import survey

RNG = np.random.default_rng(3)
BOOK = pa.table(
    {
        "y": (RNG.random(4000) < 0.2) * 1.0,
        "s": RNG.random(4000) + 0.01,
        "b": RNG.random(4000) + 0.01,
        "w": RNG.random(4000) + 0.1,
        "area": RNG.choice(["a10", "A2", "b"], 4000),
    }
)
ARGUMENTS = {"y_true": "y", "y_pred": "s", "pred_a": "s", "pred_b": "b", "sample_weight": "w"}
ARGUMENTS |= {"feature": "b", "periods": "area", "thresholds": [0.5], "weight_kind": "sampling"}


def arguments_of(name, table):
    known = ARGUMENTS | {"reference": table} | ({"base": "b"} if "loss" in name else {})
    accepted = inspect.signature(catalogue.METRICS[name]).parameters
    return {key: value for key, value in known.items() if key in accepted}


@pytest.mark.parametrize("name", catalogue.METRICS)
@pytest.mark.parametrize(
    "dialect",
    [
        "snowflake",
        *(pytest.param(d, marks=pytest.mark.engines) for d in ("bigquery", "databricks", "trino")),
    ],
)
def test_every_metric_compiles(name, dialect):
    table = ibis.table(ibis.Schema.from_pyarrow(BOOK.schema), name="book")
    arguments = arguments_of(name, table) | {"by": {"zone": "area"}}
    sql = statements.to_sql(catalogue.METRICS[name], table, dialect, **arguments)
    assert sqlglot.parse_one(sql, read=dialect).named_selects[0] == "zone"
    assert "ISFINITE" not in sql


@pytest.mark.parametrize("name", ["gini", "lorenz", "one_way_table", "auc_test"])
def test_an_unbound_tables_statement_runs_on_duckdb(name):
    unbound = ibis.table(ibis.Schema.from_pyarrow(BOOK.schema), name="data")
    sql = ibis.to_sql(getattr(az.expr, name)(unbound, **arguments_of(name, None), by="area"))
    table = az.read(BOOK)
    answer = ibis.get_backend(table).con.sql(str(sql)).to_arrow_table().to_pandas()
    assert_same(answer, getattr(az, name)(table, **arguments_of(name, None), by="area"), "area")


@pytest.fixture(scope="module")
def on_postgres(postgres):
    return postgres.load("in_place", BOOK)


@pytest.fixture(scope="module")
def on_spark(spark):
    return spark.load("in_place", BOOK)


@pytest.mark.engines
def test_postgres_keeps_its_objects_settings_and_transaction(postgres, on_postgres):
    connection, table = postgres.admin.con, postgres.admin.table("in_place")

    def state():
        queries = ["SELECT count(*) FROM pg_class", "SELECT name, setting FROM pg_settings"]
        return [connection.execute(query).fetchall() for query in queries]

    with connection.transaction(force_rollback=True):
        connection.execute("INSERT INTO in_place VALUES (1, 1, 1, 0, 'c')")
        before = state()
        with pytest.raises(az.QueryError, match="division by zero"):
            az.gini(table, "y", table.s / table.w)
        assert az.summary_table(table, "y", "s")["rows"][0] == len(BOOK) + 1
        assert state() == before


@pytest.mark.engines
def test_postgres_enums_keep_their_declared_order(postgres):
    postgres.admin.con.execute(
        "CREATE TYPE band AS ENUM ('low', 'mid', 'high'); CREATE TABLE banded AS "
        "SELECT band, 1.0 y, 2.0 s FROM unnest(enum_range(NULL::band)) band"
    )
    table = az.one_way_table(postgres.reader.table("banded"), "band", "y", "s")
    assert list(table.level_label) == ["low", "mid", "high"]


@pytest.mark.engines
def test_a_dropped_connection_is_named_without_the_password(postgres, on_postgres):
    table = az.read(postgres.url, table="in_place")
    process = ibis.get_backend(table).con.info.backend_pid
    postgres.admin.con.execute("SELECT pg_terminate_backend(%s, 5000)", [process])
    with pytest.raises(az.QueryError, match="connection to the database was lost") as caught:
        az.gini(table, "y", "s")
    assert postgres.password not in str(caught.getrepr(style="short"))


@pytest.mark.engines
@pytest.mark.parametrize("name", ["gini", "one_way_table"])
def test_a_printed_statement_runs_and_refuses_invalid_rows(postgres, on_postgres, name):
    import psycopg

    function, arguments = catalogue.METRICS[name], arguments_of(name, None)
    cursor = postgres.reader.con.execute(
        statements.to_sql(function, on_postgres, "postgres", **arguments)
    )
    expected = function(BOOK, **arguments)
    assert cursor.fetchall()[0][-1] == pytest.approx(np.array(expected, ndmin=2)[0, -1])
    broken = statements.to_sql(
        function, on_postgres, "postgres", **arguments | {"y_true": -ibis._.y}
    )
    with pytest.raises(psycopg.DataError, match="is negative"):
        postgres.reader.con.execute(broken)


def gathered(plan):
    """For each step of a Spark plan that moves its input to one partition, what made the input.

    That is the keys of the nearest aggregate below it, or `None` if rows arrive unaggregated.
    """
    lines = plan.splitlines()
    for index, line in enumerate(lines):
        if "Exchange SinglePartition" in line:
            below = re.search(
                r"Aggregate\(keys?=\[(.*?)\]|(Scan|Limit)", "\n".join(lines[index + 1 :])
            )
            if below[2] != "Limit":
                yield None if below[2] else set(re.findall(r"(\w+)#\d+", below[1]))


def test_gathered_finds_a_window_over_all_scores():
    plan = "Window\n+- Exchange SinglePartition\n   +- HashAggregate(keys=[s#4], functions=[])"
    assert list(gathered(plan)) == [{"s"}]


@pytest.mark.engines
@pytest.mark.parametrize("name", catalogue.METRICS)
def test_spark_never_gathers_rows_or_scores_on_one_partition(spark, on_spark, name):
    expression = getattr(az.expr, name)(on_spark, **arguments_of(name, on_spark))
    query = spark.session.sql(str(ibis.to_sql(expression)))
    plan = query._jdf.queryExecution().executedPlan().toString()
    assert "Exchange" in plan
    for keys in gathered(plan):
        assert keys is not None and not keys & {"s", "a", "b"}, plan


@pytest.mark.engines
@pytest.mark.parametrize("name", ["gini", "lorenz", "calibration_table"])
def test_sparks_fast_plans_agree_and_leave_nothing(spark, on_spark, monkeypatch, name):
    arguments = arguments_of(name, None) | {"y_pred": ["s"]}
    expected = getattr(az, name)(BOOK, **arguments)
    for setting, value in {"HEAD": 1, "SORT_LIMIT": 0, "SAMPLE_ONE_IN": 2}.items():
        monkeypatch.setattr(survey, setting, value)
    session, execute, plans = spark.session, drivers.execute, []

    def explaining(backend, sql, schema=None):
        if query := re.match(r"(?:CACHE LAZY TABLE \w+ AS )?((?:SELECT|WITH).*)", sql, re.S):
            plans.append(session.sql(query[1])._jdf.queryExecution().executedPlan().toString())
        return execute(backend, sql, schema)

    def state():
        cached = session._jsparkSession.sharedState().cacheManager().isEmpty()
        return session.catalog.listTables(), session.conf.getAll, cached

    before = state()
    monkeypatch.setattr(drivers, "execute", explaining)
    assert_same(getattr(az, name)(on_spark, **arguments), expected)
    assert state() == before
    steps = [keys for plan in plans for keys in gathered(plan)]
    assert {"cell"} in steps
    assert not any(keys and "s" in keys for keys in steps)
