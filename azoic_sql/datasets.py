"""A synthetic motor portfolio of any size."""

import datetime
import math
import random
from collections.abc import Iterator, Mapping, Sequence

import ibis
import ibis.expr.types as ir

from azoic_sql.engine import embedded
from azoic_sql.errors import UsageError

_FIRST_DAY = datetime.date(2015, 1, 1)
_DAYS = (datetime.date(2025, 1, 1) - _FIRST_DAY).days
_WORD = 2**32

# Each level's share of the policies, and its effect on the logarithm of the claim frequency.
_FACTORS = {
    "region": {
        "Capital": (0.16, 0.35),
        "Central": (0.14, 0.05),
        "Coast": (0.10, -0.05),
        "East": (0.12, -0.12),
        "Highlands": (0.04, -0.33),
        "North": (0.15, -0.18),
        "South": (0.17, 0.14),
        "West": (0.12, 0.0),
    },
    "fuel": {"diesel": (0.36, 0.11), "electric": (0.07, 0.04), "petrol": (0.57, -0.06)},
    "coverage": {"comprehensive": (0.30, 0.17), "liability": (0.45, -0.1), "partial": (0.25, 0.02)},
}
# The tariff's bands: the first age above each, and its effect.
_DRIVER_BANDS = [(22, 0.6231), (26, 0.4517), (31, 0.2043), (40, 0.0329), (50, -0.0411),
                 (60, -0.1607), (72, -0.2553), (200, -0.2179)]  # fmt: skip
_VEHICLE_BANDS = [(2, 0.1), (4, 0.0715), (7, 0.0238), (10, -0.0274), (15, -0.0946), (200, -0.18)]

# A claim is a fixed cost plus a Pareto (Lomax) amount, whose third moment is infinite.
_SMALLEST_CLAIM, _MEAN_CLAIM, _TAIL_INDEX = 150, 3000, 2.5


def motor(n_rows: int, seed: int = 0) -> ir.Table:
    """A synthetic motor portfolio, as a lazy Ibis table with one row per policy.

    Each row depends on its number and `seed` alone. Nothing is stored, so `.to_parquet(path)`
    writes any size in bounded memory, and a smaller portfolio is the start of a larger one.

    Columns:
        policy_id, start_date, year: policies start on any day from 2015 to 2024.
        region, fuel, coverage, driver_age, vehicle_age, annual_km: rating factors.
        vehicle_value: a rating factor that 4% of policies lack.
        exposure: years on risk, from one day to 1.
        claim_count, claim_amount, has_claim: about 5% of policies claim; amounts have a heavy tail.
        tariff: today's pure premium per year, a few thousand distinct rates.
        glm, gbm: predicted pure premiums per year. Only `gbm` sees young drivers and inflation.
        p_glm, p_gbm: the same models' probabilities of a claim during the exposure.

    Example:
        >>> import azoic_sql as az
        >>> az.datasets.motor(1000).to_parquet("motor.parquet")
        >>> az.datasets.motor(1000).to_parquet("motor_lake", partition_by="year")
    """
    if not isinstance(n_rows, int) or n_rows < 1:
        raise UsageError(f"n_rows must be a whole number from 1 up, not {n_rows!r}.")
    backend = embedded.connect()
    backend.con.execute(f"CREATE VIEW numbers AS FROM range(1, {n_rows + 1:d}) AS _(policy_id)")
    policies, keys = backend.table("numbers"), random.Random(seed)
    word = _scramble((policies.policy_id & (_WORD - 1)) ^ keys.getrandbits(32))
    # A view per step: Ibis would otherwise write each draw out again wherever it is used.
    policies = backend.create_view("words", policies.mutate(_word=word))
    policies = backend.create_view("draws", _with_draws(policies, _uniform_draws(policies, keys)))
    policies = backend.create_view("rating_factors", _with_rating_factors(policies))
    policies = backend.create_view("frequencies", _with_frequencies(policies))
    policies = _with_claims_and_predictions(policies)
    working = [name for name in policies.columns if name.startswith("_")]
    return backend.create_view("motor", policies.drop(working))


def _with_draws(t: ir.Table, draws: Iterator[ir.Column]) -> ir.Table:
    """All the chance in a policy. Columns that start with an underscore are working values."""
    return t.mutate(
        _start=ibis.date(_FIRST_DAY) + _whole(_DAYS, next(draws)).as_interval("D"),
        _age=next(draws) + next(draws),
        _wear=next(draws) * (next(draws) + 1) / 2,
        _log_km=(next(draws) + next(draws) - 1) * 1.1,
        _log_value=(next(draws) + next(draws) - 1) * 0.9,
        **{
            f"_{name}": next(draws)
            for name in [*_FACTORS, "valued", "term", "error", "luck", "severity"]
        },
    )


def _with_rating_factors(t: ir.Table) -> ir.Table:
    vehicle_age = _whole(22, t._wear)
    value = (t._log_value - _real(vehicle_age) * 0.07).exp() * 26_000
    return t.mutate(
        start_date=t._start.cast("date"),
        year=t._start.year(),
        **{name: _level(t[f"_{name}"], levels) for name, levels in _FACTORS.items()},
        driver_age=18 + _whole(70, (t._age + t._age * t._age * 0.5) / 4),
        vehicle_age=vehicle_age,
        annual_km=_whole(120, t._log_km.exp()) * 100,
        vehicle_value=(t._valued > 0.04).ifelse(_real((value / 50).floor()) * 50, None),
        # Two policies in five start or end during the year.
        exposure=ibis.least(_real(_whole(912, t._term) + 1) / 365, 1),
        _factors=sum(_effect(t[f"_{name}"], levels) for name, levels in _FACTORS.items()),
    )


def _with_frequencies(t: ir.Table) -> ir.Table:
    """Claims per year: the truth, which `gbm` nearly finds and `glm` finds as straight lines."""
    age = _real(t.driver_age)
    shared = t._factors - _real(t.vehicle_age) * 0.016 + t._log_km * 0.45 + t._log_value * 0.15
    young = ((18 - age) / 7).exp() * (t._log_value * 0.7 + 1.4)
    curved = (age - 55) * (age - 55) * 0.0002 + t._log_km * (t._log_km * 0.4 + t._log_value * 0.8)
    true = (shared + young + curved).exp() * 0.0455
    return t.mutate(
        _expected=true * t.exposure,
        _gbm=true * ((t._error - 0.5) * 0.3 + 1),
        _glm=(shared - (age - 45) * 0.0135).exp() * 0.0635,
        _inflation=(_real(t.year) - 2019.5) * 0.015 + 1,
    )


def _with_claims_and_predictions(t: ir.Table) -> ir.Table:
    # Invert the Poisson distribution, up to three claims.
    mean = t._expected
    steps = [1, mean + 1, mean + mean * mean / 2 + 1]
    count = sum((t._luck * mean.exp() > step).cast("int32") for step in steps)
    scale = (_MEAN_CLAIM - _SMALLEST_CLAIM) * (_TAIL_INDEX - 1)
    cost = ((t._severity.ln() / -_TAIL_INDEX).exp() - 1) * scale + _SMALLEST_CLAIM
    bands = _banded(t.driver_age, _DRIVER_BANDS) + _banded(t.vehicle_age, _VEHICLE_BANDS)
    return t.mutate(
        claim_count=count,
        claim_amount=_cents(cost * t._inflation * count),
        has_claim=count > 0,
        tariff=_cents((t._factors + bands).exp() * 180),
        glm=t._glm * _MEAN_CLAIM,
        gbm=t._gbm * t._inflation * _MEAN_CLAIM,
        p_glm=1 - (-t._glm * t.exposure).exp(),
        p_gbm=1 - (-t._gbm * t.exposure).exp(),
    )


def _uniform_draws(t: ir.Table, keys: random.Random) -> Iterator[ir.Column]:
    """Endless independent columns in (0, 1), each a function of the row number and the seed."""
    while True:
        key = ((t.policy_id >> 32) + keys.getrandbits(32)) & (_WORD - 1)
        yield (_real(_scramble(t._word ^ key)) + 0.5) / _WORD


def _scramble(word: ir.Column) -> ir.Column:
    """Mix 32 bits. DuckDB's own `hash` and `random` may change with its version and threads."""
    word = ((word ^ (word >> 16)) * 0x21F0AAAD) & (_WORD - 1)
    word = ((word ^ (word >> 15)) * 0x735A2D97) & (_WORD - 1)
    return word ^ (word >> 15)


def _level(draw: ir.Column, levels: Mapping[str, tuple[float, float]]) -> ir.Column:
    return _pick(draw, levels, list(levels))


def _effect(draw: ir.Column, levels: Mapping[str, tuple[float, float]]) -> ir.Column:
    return _real(_pick(draw, levels, [effect for _, effect in levels.values()]))


def _pick(
    draw: ir.Column, levels: Mapping[str, tuple[float, float]], values: Sequence[object]
) -> ir.Column:
    shares = [share for share, _ in levels.values()]
    limits = [round(math.fsum(shares[: index + 1]), 6) for index in range(len(shares))]
    return ibis.cases(*((draw < limit, value) for limit, value in zip(limits, values, strict=True)))


def _banded(age: ir.Column, bands: Sequence[tuple[int, float]]) -> ir.Column:
    return _real(ibis.cases(*((age < limit, effect) for limit, effect in bands)))


def _whole(scale: int, number: ir.Column) -> ir.Column:
    return (number * scale).floor().cast("int32")


def _cents(amount: ir.Column) -> ir.Column:
    return _real((amount * 100).floor()) / 100


def _real(number: ir.Column) -> ir.Column:
    return number.cast("float64")
