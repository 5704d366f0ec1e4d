"""Narrow and exact column types give the figures that float64 gives."""

from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from conformance.compare import assert_as_reference

COLUMNS = {"y_true": "y", "y_pred": "s", "sample_weight": "w"}


def typed(kind, **columns):
    return pa.table({name: pa.array(values, kind) for name, values in columns.items()})


def test_float32_weights_are_not_summed_in_float32(surface):
    data = typed(pa.float32(), y=[0, 1, 0, 0], s=[1, 2, 3, 3], w=[2**24, 1, 1, 1])
    [auc] = surface.run("auc_rank", data, **COLUMNS).auc
    assert 1 - auc == pytest.approx(1 / 8388609, rel=1e-7)


def test_integer_products_do_not_overflow(surface):
    data = typed(pa.int32(), y=[0, 1], s=[1, 2], w=[50_000, 50_000])
    assert surface.run("auc_rank", data, **COLUMNS).auc.tolist() == [1]


def narrow_books():
    rng = np.random.default_rng(3)
    y, s, w = rng.integers(0, 2, 60) * rng.gamma(1, 9e6, 60), *rng.uniform(1, 2e6, (2, 60))
    cents = [[Decimal(f"{value:.2f}") for value in column] for column in (y, s, w)]
    return {
        "float32": typed(pa.float32(), y=y, s=s, w=w),
        "int32": typed(pa.int32(), y=y.astype(int), s=s.astype(int), w=w.astype(int)),
        "decimal": typed(pa.decimal128(18, 2), **dict(zip("ysw", cents, strict=True))),
    }


NARROW = narrow_books()


@pytest.mark.parametrize("kind", NARROW)
def test_bins_of_narrow_columns(surface, kind):
    assert_as_reference(surface, "calibration_table", NARROW[kind], **COLUMNS, n_bins=3)


@pytest.mark.parametrize("kind", NARROW)
def test_summary_of_narrow_columns(duckdb_surface, kind):
    assert_as_reference(duckdb_surface, "summary_table", NARROW[kind], **COLUMNS)


def test_figures_are_float64_and_groups_are_sorted_with_null_last(eager_surface):
    data = NARROW["decimal"].append_column("key", pa.array([10, None, 9] * 20))
    result = eager_surface.run("op_ratio", data, **COLUMNS | {"y_pred": ["w", "s"]}, by="key")
    assert list(result) == ["key", "model", "o_p_ratio"]
    assert result.o_p_ratio.dtype == np.float64
    assert result.key[:4].tolist() == [9, 9, 10, 10]
    assert result.key[4:].isna().all()
