"""Hold a result table equal to the expected one."""

import re

import numpy as np
import pandas as pd
from conformance.surfaces import REFERENCE, listed

# These are differences of larger numbers, so near zero only an absolute error has meaning.
DIFFERENCES = re.compile(
    r"gini.*|.*_gini|(.*_)?(se|lower|upper)|difference|z|d2|ks|psi|acc.*|[ft]n"
)
LABELS = {"group", "level", "level_label", "period"}


def plain(label):
    """A label as text, the same whether an engine gives 3, 3.0 or '3'."""
    if isinstance(label, list):
        return [float(number) for number in label]
    if pd.isna(label):
        return None
    if hasattr(label, "year"):
        return pd.Timestamp(label).date().isoformat()
    try:
        numbers = re.fullmatch(r"\[?([^,]+?)(?:, (.+))?\]?", str(label)).groups()
        return [float(number.rstrip("]")) for number in numbers if number]
    except ValueError:
        return str(label).lower()


def groups(frame, keys):
    rows = {}
    for position, values in enumerate(frame[keys].astype(object).to_numpy()):
        rows.setdefault(tuple(None if pd.isna(v) else v for v in values), []).append(position)
    return {key: frame.iloc[positions].drop(columns=keys) for key, positions in rows.items()}


def differences(actual, expected, rel):
    if len(actual) != len(expected):
        yield f"{len(actual)} rows, not {len(expected)}"
        return
    for column in expected:
        got, wanted = actual[column].tolist(), expected[column].tolist()
        if column in LABELS:
            wrong = [plain(a) != plain(b) for a, b in zip(got, wanted, strict=True)]
        else:
            got, wanted = actual[column].astype(float), expected[column].astype(float)
            near_zero = 1e-11 if DIFFERENCES.fullmatch(column) else 0
            wrong = ~np.isclose(got, wanted, rtol=rel, atol=near_zero, equal_nan=True)
        if any(wrong):
            row = int(np.argmax(wrong))
            yield f"{column}[{row}] is {list(got)[row]!r}, not {list(wanted)[row]!r}"


def assert_same(actual, expected, by=None, rel=1e-9):
    """The expected columns in their order, the same groups, and in each the same rows in order."""
    expected = pd.DataFrame(expected)
    assert [column for column in actual if column in expected] == list(expected)
    keys = listed(by) + ["model"] * ("model" in expected)
    got, wanted = groups(actual, keys), groups(expected, keys)
    assert set(got) == set(wanted)
    faults = [f"{key}: {fault}" for key in got for fault in differences(got[key], wanted[key], rel)]
    assert not faults, "\n".join(faults[:25])


def assert_as_reference(surface, name, data, **arguments):
    expected = REFERENCE.run(name, data, **arguments)
    assert_same(surface.run(name, data, **arguments), expected, arguments.get("by"))
