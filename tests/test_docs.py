"""Every example in the README, the docs and the docstrings runs."""

import doctest
import importlib
import os
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

import azoic_sql as az
from azoic_sql import catalogue

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"(<!-- not run -->\n)?^```(\w+)\n(.*?)^```", re.S | re.M)
MODULES = [
    module.name
    for module in pkgutil.walk_packages(az.__path__, "azoic_sql.")
    if not module.name.endswith("__main__")
]


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    portfolio = az.datasets.motor(20_000)
    portfolio.to_parquet(tmp_path / "policies.parquet")
    portfolio.to_parquet(tmp_path / "lake", partition_by="year")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


@pytest.mark.engines
@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name
)
def test_a_pages_examples_run(scratch, page):
    names, connection = {}, duckdb.connect()
    az.register(connection)
    for not_run, language, code in BLOCK.findall(page.read_text()):
        if not_run:
            continue
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        elif language == "pycon":
            session = doctest.DocTestParser().get_doctest(code, names, page.name, None, 0)
            assert doctest.DocTestRunner().run(session, clear_globs=False).failed == 0
            names = session.globs
        elif language == "sh":
            subprocess.run(["bash", "-e", "-c", code], check=True)
        elif language == "sql":
            for statement in connection.extract_statements(code):
                connection.execute(statement).fetchall()


@pytest.mark.engines
def test_the_docstrings_examples_give_what_they_show(scratch):
    results = [
        doctest.testmod(importlib.import_module(name), extraglobs={"az": az}) for name in MODULES
    ]
    assert sum(result.attempted for result in results) > len(catalogue.METRICS)
    assert sum(result.failed for result in results) == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", BLOCK.sub("", page.read_text()))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_readme_lists_every_page_and_the_catalogue_every_metric():
    readme, listed = PAGES[0].read_text(), (ROOT / "docs/catalogue.md").read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
    for name in catalogue.METRICS:
        assert f"| `{name}` | `az_{name}` | `{name.replace('_', '-')}` |" in listed
