"""The HTML report, in a real browser."""

import shutil

import pytest
from support import cli, made_result, made_run, write

from harness.core.records import Kernel, Profile

playwright = pytest.importorskip("playwright.sync_api")
MARKUP = '</script><img src=x onerror="window.ran=1"><!--'


@pytest.fixture(scope="module")
def browser():
    path = next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
    )
    if not path:
        pytest.skip("needs Chromium on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(
            executable_path=path, args=["--host-resolver-rules=MAP * ~NOTFOUND"]
        )


@pytest.fixture
def open_page(browser, tmp_path):
    trouble = []

    def opened(results, **info):
        cli(made_run(tmp_path, results, **info), "report", ".", "--html", "page.html")
        page = browser.new_page()
        page.on("pageerror", lambda error: trouble.append(error))
        page.on(
            "request", lambda request: request.url.startswith("file:") or trouble.append(request)
        )
        page.goto((tmp_path / "page.html").as_uri())
        return page

    yield opened
    assert trouble == []


def test_markup_stays_text_everywhere(open_page, tmp_path):
    profile = Profile(
        timer="cupti", busy_ms=1, kernels=[Kernel(name=MARKUP, launches=1, total_ms=1, own=True)]
    )
    fields = {"findings": {"fragile": MARKUP}, "profile": profile, "log": "logs/a.log"}
    results = [made_result(MARKUP, MARKUP, 2.0, sweep=f"n={n}", **fields) for n in (1, 2)]
    results.append(
        made_result("p", "s", None, reason=MARKUP, max_abs_error=float("inf"), log="run.json")
    )
    write(tmp_path, {"logs/a.log": f"log {MARKUP}"})
    page = open_page(results, label=MARKUP)
    for row in page.locator(".result").all():
        row.click()
    assert page.locator("h1").inner_text() == MARKUP
    assert page.locator(".detail").first.inner_text().count(MARKUP) == 3
    assert "format_version" not in page.locator(".detail").last.inner_text()
    assert page.locator("#sweep circle").count() == 2
    assert page.locator("#curve polyline").count() == 1
    assert (page.locator("img").count(), page.evaluate("window.ran")) == (0, None)


def test_ten_thousand_results_sort_filter_and_page(open_page):
    page = open_page(
        [made_result(f"p{n // 10}", f"s{n % 10}", n % 7 and 1 + n) for n in range(10_000)]
    )
    first = page.locator(".result").first
    assert page.locator("#count").inner_text().endswith("200 of 10000")
    page.get_by_role("button", name="Speedup").click()
    assert first.inner_text().startswith("p999\ts9\t")
    page.get_by_role("button", name="Next").click()
    assert page.locator("#count").inner_text().startswith("201")
    page.locator("#filter").fill("P123")
    page.locator("#status").select_option("wrong")
    assert [row.split()[1] for row in page.locator(".result").all_inner_texts()] == ["s2", "s9"]
