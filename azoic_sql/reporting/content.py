"""What a report is made of, before it becomes a page."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import pandas as pd

from azoic_sql.charts.spec import Chart


class Result(NamedTuple):
    """A metric's table, and the statements that ran for it."""

    table: pd.DataFrame
    sql: Sequence[str]


class Finding(NamedTuple):
    """One plain conclusion. `alert` marks what a committee should look into."""

    topic: str
    text: str
    alert: bool = False


@dataclass(frozen=True)
class Exhibit:
    """A chart or a table, with its caption. Without a result, the notes say why."""

    title: str
    result: Result | None
    chart: Chart | None = None
    reading: str = ""
    notes: Sequence[str] = ()
    #: Shown in the open, as text, in place of a chart.
    display: pd.DataFrame | None = None


@dataclass
class Review:
    """The answer, then the evidence by section."""

    summary: Exhibit
    findings: list[Finding] = field(default_factory=list)
    sections: dict[str, list[Exhibit]] = field(default_factory=dict)
