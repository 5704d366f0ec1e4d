"""Fixtures for every test: the outside data, and the servers that `engines` tests use."""

import os
import shutil
from pathlib import Path

import pytest
import servers


def unavailable(reason):
    """Skip on a developer's machine; in CI nothing may be skipped."""
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real portfolios, whose licences keep them out of this repository."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        unavailable("../shared/data, which holds the real portfolios, is absent")
    return folder


@pytest.fixture(scope="session")
def postgres():
    """A `servers.Postgres`: `.load(name, arrow)` gives a table that a read-only role sees."""
    if servers.postgres_programs() is None:
        unavailable("PostgreSQL's server is not installed (Debian: apt-get install postgresql)")
    with servers.postgres() as server:
        yield server


@pytest.fixture(scope="session")
def spark():
    """A `servers.Spark` with two executors: `.load(name, arrow)` gives a table on it."""
    if shutil.which("java") is None and "JAVA_HOME" not in os.environ:
        unavailable("Spark needs Java 17 (Debian: apt-get install openjdk-17-jre-headless)")
    with servers.spark() as cluster:
        yield cluster
