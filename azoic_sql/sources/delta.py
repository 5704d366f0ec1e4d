"""A Delta table at its current version."""

from collections.abc import Collection

import ibis
from pyarrow.fs import SubTreeFileSystem

from azoic_sql.engine.embedded import Embedded
from azoic_sql.errors import DataError, UsageError
from azoic_sql.sources import s3
from azoic_sql.sources.files import Store
from azoic_sql.sources.frames import open_frame


def open_delta(
    backend: Embedded,
    store: Store,
    path: str,
    s3_endpoint: str | None,
    wanted: Collection[str] | None,
) -> ibis.Table:
    """The version is fixed here, and its files never change, so every pass sees the same rows."""
    name = store.name(path)
    try:
        from deltalake import DeltaTable
        from deltalake.exceptions import DeltaError
    except ImportError:
        raise UsageError(
            f"{name!r} is a Delta table, which needs the extra 'delta'. "
            'In a checkout of azoic_sql, run: pip install ".[delta]"'
        ) from None
    settings = {"AWS_REGION": store.filesystem.region} if store.prefix else {}
    if store.prefix and (endpoint := s3.endpoint_of(s3_endpoint)):
        plain = endpoint.startswith("http://")
        settings |= {"AWS_ENDPOINT_URL": endpoint, "AWS_ALLOW_HTTP": str(plain).lower()}
    try:
        table = DeltaTable(store.prefix + path, storage_options=settings)
        dataset = table.to_pyarrow_dataset(filesystem=SubTreeFileSystem(path, store.filesystem))
    except (DeltaError, OSError) as error:
        raise DataError(
            f"Cannot read the Delta table {name!r}: {error}\n"
            "For one with deletion vectors or column mapping, pass an Ibis table on Spark."
        ) from None
    return open_frame(backend, dataset, wanted)
