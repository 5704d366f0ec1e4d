import datetime as dt
import shutil

import pandas as pd
import pytest

import azoic_sql as az

pytestmark = pytest.mark.engines

HOSTILE = "</script><img src=x onerror=alert(1)><b>"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "these tests need Chromium on PATH (Debian: apt-get install chromium)"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program, args=["--disable-gpu", "--disable-quic", *QUIET]
        )


@pytest.fixture
def visit(browser):
    """Open a file offline in New York. Any request, dialog or complaint fails the test."""
    context = browser.new_context(offline=True, timezone_id="America/New_York")
    page, faults = context.new_page(), []

    def open_file(path, ready):
        page.on("request", lambda r: r.url == path.as_uri() or faults.append(r.url))
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.goto(path.as_uri())
        page.wait_for_selector(ready)
        return page

    yield open_file
    context.close()
    assert faults == []


@pytest.mark.parametrize(
    ("columns", "options", "charts"),
    [
        (("claim_amount", ["glm", "gbm"], "exposure"), {"base": "tariff"}, 12),
        (("has_claim", ["p_glm", "p_gbm"]), {"task": "binary"}, 10),
    ],
)
def test_a_report_on_real_policies_draws_every_chart(
    visit, shared_data, tmp_path, columns, options, charts
):
    policies = pd.read_parquet(shared_data / "bemtpl97.parquet")
    policies["postcode"] = policies["postcode"].astype(str)
    policies["day"] = [dt.date(2026, 1 + i % 6, 1) for i in range(len(policies))]
    features = ["driver_age", "coverage", "postcode"]
    options |= {"features": features, "periods": "day", "freq": "quarter", "title": HOSTILE}
    path = az.report(policies, *columns, path=tmp_path / "r.html", **options)
    page = visit(path, "body[data-drawn]")

    assert page.inner_text("h1") == HOSTILE
    marks = page.eval_on_selector_all(
        ".chart", "charts => charts.map(c => c.querySelectorAll('.role-mark path').length)"
    )
    assert len(marks) == charts and min(marks) >= 9
    ticks = page.locator("[aria-label=Stability] .role-axis-label text").all_text_contents()
    assert [tick for tick in ticks if " Q" in tick] == ["2026 Q1", "2026 Q2"]
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    with page.expect_download() as download:
        page.locator("#answer a[download]").click()
    assert pd.read_csv(download.value.path())["rows"].tolist() == [len(policies)] * 2
    assert page.pdf(format="A4").startswith(b"%PDF")


def test_a_saved_chart_opens_offline_and_shows_labels_as_text(visit, tmp_path):
    book = {"zone": [HOSTILE, "=1+1"], "y": [1, 5], "s": [2, 3]}
    az.save(az.plot_one_way(az.one_way_table(book, "zone", "y", "s")), tmp_path / "c.html")
    page = visit(tmp_path / "c.html", ".mark-symbol.role-mark path")
    page.locator(".mark-symbol.role-mark path").last.hover()
    assert HOSTILE in page.inner_text("#vg-tooltip-element")
    assert page.locator("img, b").count() == 0
