"""Run the command in this process, in an empty folder."""

from typing import NamedTuple

import pytest

from azoic_sql.cli import main
from azoic_sql.datasets import motor


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Takes a line to split at spaces, and then arguments to keep whole."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "200")

    def run(line, *more):
        code = main([*line.split(), *map(str, more)])
        outcome = Outcome(code, *capsys.readouterr())
        assert "Traceback" not in outcome.err, outcome.err
        return outcome

    return run


@pytest.fixture(scope="session")
def policies(tmp_path_factory):
    path = tmp_path_factory.mktemp("cli") / "policies.parquet"
    motor(3000).to_parquet(path)
    return path
