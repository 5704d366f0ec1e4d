"""From the user's arguments to the file on disk."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from azoic_sql import limits
from azoic_sql.calls import opened, steady
from azoic_sql.engine import shared_work
from azoic_sql.engine.session import LiveSession
from azoic_sql.errors import DataError, UsageError
from azoic_sql.files import atomic_write, refuse_input_as_output
from azoic_sql.metrics import options
from azoic_sql.metrics.binary import Label, WeightKind, open_cases
from azoic_sql.metrics.features import open_feature
from azoic_sql.metrics.pricing import open_book
from azoic_sql.metrics.summary import truncated
from azoic_sql.names import counted
from azoic_sql.reporting import page, pricing, shared
from azoic_sql.reporting.binary import review_binary
from azoic_sql.reporting.content import Finding
from azoic_sql.reporting.study import Exclusion, Settings, Study
from azoic_sql.rows.columns import Column, Models, Named, OnInvalid, resolve_all, typed_names
from azoic_sql.rows.standard import Rows
from azoic_sql.sources import Source, describe, input_files

MAX_PERIODS = 400
MAX_REPORT_MODELS = 20


def report(
    data: Source,
    y_true: Column,
    y_pred: Models,
    sample_weight: Column | None = None,
    *,
    path: str | os.PathLike[str],
    task: Literal["pricing", "binary"] = "pricing",
    features: Models = (),
    periods: Column | None = None,
    freq: Literal["year", "quarter", "month"] | None = None,
    base: Column | None = None,
    on_invalid: OnInvalid = "raise",
    n_bins: int = 10,
    confidence: float = 0.95,
    power: float = 1.5,
    pos_label: Label | None = None,
    weight_kind: WeightKind | None = None,
    thresholds: Sequence[float] | None = None,
    feature_psi: bool = False,
    title: str | None = None,
    source_label: str | None = None,
) -> Path:
    """Can a committee sign this model off? Write a validation report as one offline HTML file.

    It opens with the answer in plain sentences, reconciles the rows, and then gives each exhibit
    with its table and SQL. Everything is computed where the data lies.

    For pricing, and unlike scikit-learn, `y_true` is the claim amount, `y_pred` a rate per unit of
    exposure, and `sample_weight` the exposure. For a binary task `y_true` is boolean or 0/1 and a
    high score means the event. Double lifts compare each model with the first.

    Args:
        path: The HTML file to write. It appears whole or not at all.
        task: "pricing" for claim amounts, or "binary" for events.
        features: Columns that each get a one-way.
        periods: The column of periods or dates, for stability and PSI.
        freq: Truncate the periods' dates to their "year", "quarter" or "month".
        base: Today's rate per unit of exposure, for loss ratios. Pricing only.
        n_bins: How many bins for predictions and numeric features.
        confidence: The level of the intervals and tests.
        power: The deviance's Tweedie power. Pricing only.
        pos_label: The value of `y_true` that is the event. Binary only.
        weight_kind: What the weights mean, "frequency" or "sampling". Binary only.
        thresholds: The operating points on the ROC curve; three for each model by default.
        feature_psi: Give each feature's PSI too, beside that of the predictions.
        title: The report's heading.
        source_label: What the report calls the data, in place of its path or table name.

    Returns:
        The path of the file.

    Example:
        >>> az.report(
        ...     "policies.parquet", "claim_amount", ["glm", "gbm"], "exposure",
        ...     features=["driver_age", "region"], periods="year", path="review.html",
        ... ).name
        'review.html'
    """
    limits.check_choice("task", task, ("pricing", "binary"))
    options.check_bins(n_bins)
    options.check_fraction("confidence", confidence)
    options.check_power(power)
    thresholds = None if thresholds is None else list(thresholds)
    binary_only = {"pos_label": pos_label, "weight_kind": weight_kind, "thresholds": thresholds}
    for name, value in (binary_only if task == "pricing" else {"base": base}).items():
        if value is not None:
            raise UsageError(f"{name} does not apply to task={task!r}. Leave it out, or set task.")
    if periods is None and (freq or feature_psi):
        raise UsageError(f"{'freq' if freq else 'feature_psi'} needs periods too.")
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"The report is an HTML page: end {path} in .html. Print it for a PDF.")

    columns = {
        "y_true": y_true,
        "y_pred": y_pred,
        "sample_weight": sample_weight,
        "features": features,
        "periods": periods,
        "base": base,
    }
    refuse_input_as_output(path, input_files(data))
    with atomic_write(path) as draft:
        with opened(data, typed_names(columns.values())) as source, shared_work(source) as session:
            table = steady(session, source)
            if task == "pricing":
                book = open_book(table, y_true, y_pred, sample_weight, None, on_invalid)
                rows, models, amount, weight = book.rows, book.models, book.y, book.w
                today = None if base is None else rows.number(base)
                exclusions = pricing.exclusions(book, today, power, periods is not None)
            else:
                cases = open_cases(
                    table, y_true, y_pred, sample_weight, None, on_invalid, pos_label
                )
                cases.sampling(weight_kind)  # refuses weights of no stated kind before any scan
                rows, models, weight, exclusions = cases.rows, cases.models, cases.weight, []
                amount = cases.event if rows.unit_weights else cases.event * weight
            limits.check_count(
                "The number of models in a report", len(models), 1, MAX_REPORT_MODELS
            )
            named = resolve_all(table, features, "features")
            for feature in named.values():
                open_feature(rows, feature.value)  # adds its rule
            period = None if periods is None else _period(rows, periods, freq, session)
            if period is not None:
                missing = period.value.isnull()
                exclusions.append(Exclusion("No period", missing, (shared.STABILITY, shared.PSI)))
            study = Study(
                rows,
                Settings(n_bins, confidence, freq, feature_psi),
                amount=amount,
                weight=weight,
                models=models,
                features=named,
                period=period,
                exclusions=exclusions,
            )
            if task == "pricing":
                review = pricing.review_pricing(study, today, power)
                tally = study.reconciliation("Exposure", "Claims")
            else:
                review = review_binary(study, cases.event, weight_kind, thresholds)
                tally = study.reconciliation("Weight", "Events")
        if dropped := study.dropped_rows():
            text = f"Every figure leaves out {counted(dropped, 'invalid row')}."
            review.findings.append(Finding("Data", f"{text} See the reconciliation.", True))
        review.sections = {"Reconciliation": [tally], **review.sections}
        chosen = {"task": task, **columns, "freq": freq, "on_invalid": on_invalid, "n_bins": n_bins}
        chosen |= {"confidence": confidence} | (
            binary_only if task == "binary" else {"power": power}
        )
        html = page.render(
            review,
            title=title or f"{'Pricing' if task == 'pricing' else 'Binary'} model validation",
            source=source_label or describe(data),
            engine=session.backend.name,
            options=chosen,
            binary=task == "binary",
        )
        draft.write_text(html, encoding="utf-8")
    return Path(path)


def _period(rows: Rows, periods: Column, freq: str | None, session: LiveSession) -> Named:
    period = truncated(rows.level(periods), freq)
    some = rows.table.select(period=period.value).distinct().limit(MAX_PERIODS + 1)
    if session.record(some.aggregate(periods=some.count()))["periods"] > MAX_PERIODS:
        raise DataError(
            f"Column {period.label!r} has more than {MAX_PERIODS} periods, too many for a report. "
            "For dates, pass freq='year', 'quarter' or 'month' (--freq)."
        )
    return period
