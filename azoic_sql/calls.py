"""Turn a metric's one definition into its eager function and its `az.expr` form."""

import functools
import inspect
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ParamSpec

import ibis.expr.operations as ops
import ibis.expr.types as ir
import pandas as pd

from azoic_sql.engine import session as sessions
from azoic_sql.engine.dialects import Dialect, dialect_named
from azoic_sql.engine.embedded import Embedded
from azoic_sql.rows import results
from azoic_sql.rows.columns import is_one, typed_names
from azoic_sql.rows.standard import is_volatile
from azoic_sql.sources import Source, open_table

P = ParamSpec("P")


@dataclass(frozen=True)
class Definition:
    #: Takes the public arguments, with `data` opened, and gives the result as an Ibis table.
    build: Callable[..., ir.Table]
    #: The column that is returned as a float for one model without `by`.
    scalar: str | None


def metric(
    scalar: str | None = None,
) -> Callable[[Callable[P, ir.Table]], Callable[P, pd.DataFrame]]:
    """Make the public function, which opens the data, runs the definition and fetches it."""

    def decorate(build: Callable[P, ir.Table]) -> Callable[P, pd.DataFrame]:
        definition = Definition(build, scalar)

        @functools.wraps(build)
        def eager(*args: P.args, **kwargs: P.kwargs) -> pd.DataFrame | float:
            arguments, columns = _bound(build, args, kwargs)
            with opened(arguments["data"], columns) as table, sessions.running_on(table) as session:
                result = definition.build(**arguments | {"data": steady(session, table)})
                frame = results.to_frame(session.fetch(result))
            if scalar and list(frame.columns) == [scalar] and is_one(arguments["y_pred"]):
                return float(frame[scalar].iloc[0])
            frame.attrs = _hints(arguments)
            return frame

        returns = "float | pd.DataFrame" if scalar else "pd.DataFrame"
        _describe(eager, build, returns, definition=definition)
        return eager

    return decorate


def lazy(function: Callable[P, Any]) -> Callable[P, ir.Table]:
    """The `az.expr` form of a public function."""

    @functools.wraps(function)
    def expression(*args: P.args, **kwargs: P.kwargs) -> ir.Table:
        return build_for(None, function, args, kwargs)

    _describe(expression, function, "ir.Table", __module__="azoic_sql.expr")
    expression.__doc__ = f"As an unexecuted Ibis table. {function.__doc__}"
    return expression


def build_for(
    dialect: Dialect | None,
    function: Callable[..., Any],
    args: tuple[Any, ...],
    kwargs: Mapping[str, Any],
) -> ir.Table:
    """One statement for `dialect`, or else for the engine that holds the data."""
    build = definition_of(function).build
    arguments, columns = _bound(build, args, kwargs)
    arguments["data"] = open_table(arguments["data"], columns)
    if dialect is None:
        backend = sessions.backend_of(arguments["data"])
        dialect = dialect_named("any" if backend is None else backend.name)
    with sessions.using(sessions.Session(dialect)):
        return build(**arguments)


@contextmanager
def opened(source: Source, columns: Collection[str] | None) -> Iterator[ir.Table]:
    """The source as an Ibis table. A database that was opened for it is closed again."""
    table = open_table(source, columns)
    try:
        yield table
    finally:
        backend = sessions.backend_of(table)
        if table is not source and isinstance(backend, Embedded):
            backend.close()


def steady(session: sessions.LiveSession, table: ir.Table) -> ir.Table:
    """The table, stored once if it is a sample, so that every pass sees the same rows."""
    stored = session.keep(table) if is_volatile(table) else table
    if stored is table:
        return table
    return ops.DatabaseTable(stored.get_name(), stored.schema(), session.backend).to_expr()


def definition_of(function: Callable[..., Any]) -> Definition:
    definition: Definition = vars(function)["definition"]
    return definition


def columns_named(function: Callable[..., Any], arguments: Mapping[str, Any]) -> list[str] | None:
    """The columns that a call names, or None if an expression among them may use any."""
    return typed_names(
        arguments[name]
        for name, annotation in function.__annotations__.items()
        if annotation.startswith(("Column", "Models", "Keys"))
    )


def _describe(wrapper: Any, source: Callable[..., Any], returns: str, **attributes: Any) -> None:
    wrapper.__signature__ = inspect.signature(source).replace(return_annotation=returns)
    wrapper.__annotations__ = {**source.__annotations__, "return": returns}
    for name, value in attributes.items():
        setattr(wrapper, name, value)


def _bound(
    build: Callable[..., ir.Table], args: tuple[Any, ...], kwargs: Mapping[str, Any]
) -> tuple[dict[str, Any], list[str] | None]:
    """Every argument by name, and the columns that they name."""
    bound = inspect.signature(build).bind(*args, **kwargs)
    bound.apply_defaults()
    return dict(bound.arguments), columns_named(build, bound.arguments)


def _hints(arguments: Mapping[str, Any]) -> dict[str, str | float]:
    """The user's own words, for a chart's titles."""
    hints = {
        name: arguments.get(name)
        for name in ("feature", "periods", "freq", "groups", "base", "confidence")
    }
    hints["model"] = arguments.get("y_pred")
    return {name: hint for name, hint in hints.items() if isinstance(hint, str | float)}
