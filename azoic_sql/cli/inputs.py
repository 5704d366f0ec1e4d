"""The data that a command line names: opened with its options, or written into a statement."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath
from typing import Any

import ibis
import sqlglot

from azoic_sql import sources, statements


@dataclass(frozen=True)
class Input:
    addresses: list[str]
    #: Those of `sources.read`.
    options: Mapping[str, Any]
    where: str | None
    #: The columns that the command uses, or None if it may use any.
    columns: list[str] | None

    @cached_property
    def table(self) -> ibis.Table:
        if self.where is None:
            return sources.open_table(self.addresses, self.columns, **self.options)
        return statements.where(sources.read(self.addresses, **self.options), self.where)

    def describe(self) -> str:
        table = f", table {self.options['table']}" if self.options["table"] else ""
        where = f", where {self.where}" if self.where else ""
        return sources.describe(self.addresses) + table + where

    def beside(self, address: str | None, table: str | None, where: str | None) -> "Input":
        """A second input, by default at this address. It shares the options that can apply."""
        options = dict(self.options)
        if address is not None:
            first = self.addresses[0]
            if (_scheme(address), PurePath(address).suffix) != (
                _scheme(first),
                PurePath(first).suffix,
            ):
                local = _scheme(address) in ("", "s3")
                options = {name: options[name] for name in sources.ENGINE_OPTIONS if local}
        options["table"] = table or options.get("table")
        return Input([address] if address else self.addresses, options, where, None)

    def relation(self, dialect: str, name: str | None) -> str:
        """What a statement reads in place of this input. `name` is SQL, and is used as given."""
        if name is None:
            stem = PurePath(re.split(r"[*?]", self.addresses[0])[0]).name.partition(".")[0]
            parts = (self.options["table"] or stem or "data").split(".")
            # A plain name stays bare, so that the warehouse folds its case as it would by hand.
            name = ".".join(sqlglot.exp.to_identifier(part).sql(dialect) for part in parts)
        return f"(SELECT * FROM {name} WHERE {self.where}\n)" if self.where else name


def statement(
    function: Callable[..., Any],
    dialect: str,
    inputs: Mapping[str, Input],
    name: str | None,
    arguments: Mapping[str, Any],
) -> str:
    """The metric's SQL. The inputs give their column types, and nothing else."""
    stand_ins = {
        argument: ibis.table(
            sources.open_table(given.addresses, given.columns, **given.options).schema(),
            name=f"azoic_input_{argument}",
        )
        for argument, given in inputs.items()
    }
    sql = statements.to_sql(function, stand_ins.pop("data"), dialect, **arguments, **stand_ins)

    def relation(match: re.Match[str]) -> str:
        given = inputs[match[1]]
        same_table = (given.addresses, given.options) == (
            inputs["data"].addresses,
            inputs["data"].options,
        )
        return given.relation(dialect, name if same_table else None)

    return re.sub(r'["`]azoic_input_(\w+)["`]', relation, sql) + "\n"


def _scheme(address: str) -> str:
    return address.partition("://")[0] if "://" in address else ""
