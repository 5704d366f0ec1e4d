"""Each test that takes `surface` runs once for every way to reach a metric."""

import pytest

pytest.register_assert_rewrite("conformance.surfaces", "conformance.compare")

from conformance import surfaces  # noqa: E402


@pytest.fixture(scope="session")
def open_surface(request, tmp_path_factory):
    makers = {
        "reference": lambda folder: surfaces.REFERENCE,
        "python": lambda folder: surfaces.Functions(surfaces.as_parquet(folder)),
        "staged": lambda folder: surfaces.Staged(surfaces.as_parquet(folder)),
        "expr": surfaces.Expressions,
        "macros": surfaces.Macros,
        "postgres": lambda folder: surfaces.Functions(request.getfixturevalue("postgres").load),
        "spark": lambda folder: surfaces.Functions(request.getfixturevalue("spark").load),
    }
    opened = {}

    def open_once(name):
        if name not in opened:
            opened[name] = makers[name](tmp_path_factory.mktemp(name))
        return opened[name]

    return open_once


def surface_fixture(*names, slow=("staged", "postgres", "spark")):
    """With several pytest workers, a surface stays on one, which has its answers and server."""

    @pytest.fixture(
        params=[
            pytest.param(
                name,
                marks=[pytest.mark.xdist_group(name)] + [pytest.mark.engines] * (name in slow),
            )
            for name in names
        ]
    )
    def fixture(request, open_surface):
        return open_surface(request.param)

    return fixture


surface = surface_fixture("python", "staged", "expr", "macros", "postgres", "spark")
# Known answers also vouch for the reference, on which the other tests rest.
surface_or_reference = surface_fixture("reference", "python", "expr", "macros", "postgres", "spark")
# For what only a Python function can do: warn, word an error, take several models.
eager_surface = surface_fixture("python", "staged", "postgres", "spark")
python_surface = surface_fixture("python", "expr", "postgres", "spark")
# The macros are made from the expressions, so the quick run can leave those out.
duckdb_surface = surface_fixture("python", "expr", "macros", slow=["expr"])
