"""One call's dealings with an engine: what it ran, and what it must clear away."""

import math
import uuid
from collections.abc import Callable, Hashable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from typing import Any, TypeVar

import ibis
import ibis.expr.operations as ops
import ibis.expr.types as ir
import pyarrow as pa
from ibis.backends import BaseBackend
from ibis.backends.sql import SQLBackend

from azoic_sql.engine import drivers
from azoic_sql.engine.dialects import Dialect, dialect_named
from azoic_sql.engine.embedded import Embedded
from azoic_sql.errors import DataError, QueryError, UsageError

T = TypeVar("T")

#: On fewer rows, storing the steps takes longer than doing them.
FEW_ROWS = 20_000
#: How to name, and to store, an intermediate result. Other engines get one statement.
_STAGING = {
    "duckdb": {
        "view": ("CREATE TEMP VIEW {name} AS {sql}", "DROP VIEW IF EXISTS {name}"),
        "table": ("CREATE TEMP TABLE {name} AS {sql}", "DROP TABLE IF EXISTS {name}"),
    },
    "pyspark": {
        "view": ("CREATE TEMP VIEW {name} AS {sql}", "DROP VIEW IF EXISTS {name}"),
        "table": ("CACHE LAZY TABLE {name} AS {sql}", "DROP VIEW IF EXISTS {name}"),
    },
}


class Session:
    """Builds one statement and runs nothing: the session of `az.expr` and the macros."""

    eager = False
    #: Several calls share this session.
    shared = False
    #: Comparisons can stand in for DuckDB's isfinite(), which takes five times as long.
    compares_nan = False

    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self._memo: dict[Hashable, Any] = {}

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Compute at most once in this session."""
        if key not in self._memo:
            self._memo[key] = compute()
        result: T = self._memo[key]
        return result

    def known(self, key: Hashable) -> Any:
        """What `once` has computed for this key, or None."""
        return self._memo.get(key)

    def view(self, table: ir.Table) -> ir.Table:
        """The table, to be computed wherever it is read."""
        return table

    def keep(self, table: ir.Table, *, dense: bool = False) -> ir.Table:
        """The table, to be computed once however often it is read.

        If it groups on `dense` whole numbers, our own DuckDB may use an array, not a hash table.
        """
        return table


class LiveSession(Session):
    """Runs queries, so a plan can look at a small result before it chooses the next step."""

    eager = True

    def __init__(self, backend: BaseBackend, table: ir.Table) -> None:
        super().__init__(dialect_named(backend.name))
        self.backend = backend
        self.embedded = isinstance(backend, Embedded)
        self.compares_nan = self.embedded and backend.compares_nan
        #: The table has no more rows than this.
        self.most_rows = backend.most_rows(table) if self.embedded else math.inf
        #: Every statement run, in order.
        self.statements: list[str] = []
        #: Each says whether the data is as it was. Asked last, if it was read in several steps.
        self.unchanged: dict[Hashable, Callable[[], bool]] = {}
        #: The conditions that are known to hold on every row of their table.
        self.verified: set[Hashable] = set()
        #: Each raises a better error for a failed query, if it can find the cause.
        self.diagnoses: list[Callable[[], object]] = []
        self._drops: dict[str, str] = {}

    @property
    def staged(self) -> bool:
        return bool(self._drops)

    def fetch(self, table: ir.Table) -> pa.Table:
        def run() -> pa.Table:
            schema = table.schema()
            return drivers.typed(
                self._execute(drivers.compiled(self.backend, table), schema), schema
            )

        return self.once(("fetch", table.op()), run)

    def record(self, table: ir.Table) -> dict[str, Any]:
        """The one row of `table`."""
        row: dict[str, Any] = self.fetch(table).to_pylist()[0]
        return row

    def view(self, table: ir.Table) -> ir.Table:
        return self._stage("view", table)

    def keep(self, table: ir.Table, *, dense: bool = False) -> ir.Table:
        if not (dense and self.embedded):
            return self._stage("table", table)
        with drivers.lock_of(self.backend), self.backend.grouping_by_array():
            return self._stage("table", table)

    def memory_bytes(self) -> float:
        """DuckDB's memory limit."""
        sql = "SELECT parse_formatted_bytes(current_setting('memory_limit'))"
        return float(drivers.execute(self.backend, sql)[0][0].as_py())

    @contextmanager
    def scratch(self) -> Iterator[list[ir.Table]]:
        """Drop, on leaving, all that was staged inside, but for the tables added to the list."""
        earlier, memo = set(self._drops), dict(self._memo)
        spared: list[ir.Table] = []
        try:
            yield spared
        finally:
            self._memo = memo
            earlier.update(table.get_name() for table in spared)
            drops = [self._drops.pop(name) for name in [*self._drops][::-1] if name not in earlier]
            for sql in ["; ".join(drops)] if drops and self.backend.name == "duckdb" else drops:
                # A lost connection or a failed transaction takes its temporary objects with it.
                with suppress(QueryError):
                    drivers.execute(self.backend, sql)

    def _stage(self, kind: str, table: ir.Table) -> ir.Table:
        if self.backend.name not in _STAGING or (self.most_rows < FEW_ROWS and not self.shared):
            return table

        def create() -> ir.Table:
            name = f"azoic_{kind}_{uuid.uuid4().hex[:12]}"
            make, drop = _STAGING[self.backend.name][kind]
            self._drops[name] = drop.format(name=name)
            self._execute(make.format(name=name, sql=drivers.compiled(self.backend, table)))
            return ibis.table(table.schema(), name=name)

        return self.once((kind, table.op()), create)

    def _execute(self, sql: str, schema: ibis.Schema | None = None) -> pa.Table:
        self.statements.append(sql)
        return drivers.execute(self.backend, sql, schema)


_current: ContextVar[Session | None] = ContextVar("session", default=None)


def current() -> Session:
    """The session of the metric that is being built."""
    session = _current.get()
    assert session is not None, "metrics are built inside a session"
    return session


@contextmanager
def using(session: Session) -> Iterator[None]:
    token = _current.set(session)
    try:
        yield
    finally:
        _current.reset(token)


def backend_of(table: ir.Table) -> BaseBackend | None:
    """The backend that holds the table, or None for an unbound one."""
    return None if table.op().find(ops.UnboundTable) else ibis.get_backend(table)


@contextmanager
def running_on(table: ir.Table) -> Iterator[LiveSession]:
    """The session in which to run queries on `table`. It leaves nothing behind."""
    backend = backend_of(table)
    if backend is None:
        raise UsageError("This Ibis table has no backend to run on. Use az.expr to build only.")
    if not isinstance(backend, SQLBackend):
        raise UsageError(
            f"Ibis's {backend.name} backend runs no SQL. Pass its own frame as the data, or "
            "table.to_pyarrow()."
        )
    with ExitStack() as stack:
        session = _current.get()
        if not (isinstance(session, LiveSession) and session.backend is backend):
            session = stack.enter_context(_new_session(backend, table))
        # Registers the frames and Python functions in the user's expression, as Ibis would.
        with drivers.lock_of(backend):
            backend._run_pre_execute_hooks(table)
        session.diagnoses.clear()
        try:
            yield session
        except (DataError, QueryError) as error:
            if _engine_failed(error):
                for diagnose in session.diagnoses:
                    with suppress(QueryError):
                        diagnose()
            raise


@contextmanager
def shared_work(table: ir.Table) -> Iterator[LiveSession]:
    """Let the calls in this block, on any table of the same backend, reuse each other's work.

    The session's `statements` list grows by the SQL that each call runs. A step that an earlier
    call has run (a histogram, a validation) is not run, or listed, again.
    """
    with running_on(table) as session:
        session.shared = True
        yield session


@contextmanager
def _new_session(backend: BaseBackend, table: ir.Table) -> Iterator[LiveSession]:
    session = LiveSession(backend, table)
    files = backend.fingerprints if isinstance(backend, Embedded) else []
    with using(session), session.scratch(), ExitStack() as stack:
        # These refer back to the session, and would keep the backend open until a collection.
        stack.callback(session.diagnoses.clear)
        stack.callback(session.unchanged.clear)
        before = [fingerprint() for fingerprint in files]
        yield session
        same_files = before == [fingerprint() for fingerprint in files]
        if not same_files or (
            session.staged and not all(same() for same in session.unchanged.values())
        ):
            raise DataError(
                "The data changed while it was being read, so the answer could mix two versions "
                "of it. Repeat the call when nothing writes to it."
            )


def _engine_failed(error: Exception) -> bool:
    return error.__cause__ is not None
