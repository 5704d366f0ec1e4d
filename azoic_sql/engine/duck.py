"""Run one statement on a DuckDB connection: progress, interrupts and readable failures."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import duckdb
import pyarrow as pa

from azoic_sql.engine.failures import explained

Listener = Callable[[float | None], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)
_POLL_SECONDS = 0.2


@contextmanager
def progress(listener: Listener) -> Iterator[None]:
    """Tell `listener`, from another thread, how far the running query is: 0 to 1, or None."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def polled(fraction: Callable[[], float | None]) -> Iterator[None]:
    """Report `fraction()` to the listener, if there is one, while the block runs."""
    listener = _listener.get()
    if listener is None:
        yield
        return
    done = threading.Event()

    def poll() -> None:
        while not done.wait(_POLL_SECONDS):
            listener(fraction())

    poller = threading.Thread(target=poll, daemon=True)
    poller.start()
    try:
        yield
    finally:
        done.set()
        poller.join()


def run(connection: duckdb.DuckDBPyConnection, sql: str) -> pa.Table:
    """The whole result. Failures are a `QueryError` whose `__cause__` is DuckDB's own."""

    def fraction() -> float | None:
        percent = connection.query_progress()
        return percent / 100 if percent >= 0 else None

    try:
        with polled(fraction):
            result = connection.sql(sql)
            return pa.table({}) if result is None else result.to_arrow_table()
    except (KeyboardInterrupt, RuntimeError, duckdb.InterruptException) as error:
        if type(error) is RuntimeError and "Query interrupted" not in str(error):
            raise
        # Ctrl-C only stops the calling thread: the workers run on until they are told.
        connection.interrupt()
        raise KeyboardInterrupt from None
    except duckdb.Error as error:
        raise explained(error) from error
