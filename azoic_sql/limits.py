"""The stated limits, and the checks of plain arguments."""

from collections.abc import Collection
from numbers import Integral

from azoic_sql.errors import UsageError

MAX_BINS = 10_000
MAX_GRIDSIZE = 500
MAX_GROUPS = 100_000
MAX_LEVELS = 100_000
MAX_MODELS = 100
MAX_POINTS = 10_000_000
MAX_RESAMPLES = 100_000
MAX_THRESHOLDS = 10_000


def check_count(name: str, value: object, lowest: int, highest: int) -> None:
    """Refuse anything but a whole number within the bounds."""
    whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not (whole and lowest <= int(str(value)) <= highest):
        raise UsageError(
            f"{name} must be a whole number from {lowest:,} to {highest:,}, not {value!r}."
        )


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Refuse anything but one of the choices."""
    if value not in choices:
        raise UsageError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}.")
