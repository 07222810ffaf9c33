"""In Chromium: filters and their export, acting on many runs, and the search box."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from support.browser import button

pytestmark = pytest.mark.xdist_group("browser")


@pytest.fixture
def api(each_api):
    return each_api


def fail(site, job, day):
    site.end(run := site.start(job, date=f"2027-01-0{day}"), 1)
    return run


def test_an_export_has_the_filters_that_were_only_typed(api, page):
    _, wanted, _ = (fail(api.site, *each) for each in (("report", 1), ("report", 2), ("gated", 2)))
    api.site.end(api.site.start("report", date="2027-01-03"))
    page.goto(f"{api.url}/runs")
    page.locator("#count-failed").click()
    expect(page.locator("tbody tr")).to_have_count(3)
    page.get_by_label("Job or run number").fill("rep")
    page.get_by_label("From").fill("2027-01-02")
    with page.expect_download() as download:
        button(page, "Export CSV").click()
    _, *rows = Path(download.value.path()).read_text().splitlines()
    assert [row.split(",")[0] for row in rows] == [str(wanted)]
    page.get_by_label("From").press("Enter")
    expect(page.locator("tbody tr")).to_have_id(f"run-{wanted}")


def test_ticks_outlast_a_refresh_and_the_ticked_runs_are_rerun(api, page):
    site = api.site
    first, second, third = (fail(site, "report", day) for day in (1, 2, 3))
    page.goto(f"{api.url}/runs")
    page.get_by_label("Tick all on this page").check()
    page.get_by_label(f"Tick report #{second}").uncheck()
    fail(site, "gated", 1)
    site.client.set_ok(second, "by hand")
    expect(page.locator(f"#run-{second}")).to_contain_text("succeeded")
    expect(page.locator("tbody tr")).to_have_count(3)
    expect(page.locator("tbody input:checked")).to_have_count(2)

    button(page, "Rerun…").click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("2 runs will be rerun")
    button(dialog, "Rerun").dblclick()
    expect(dialog).to_contain_text("rerun as #")
    page.keyboard.press("Escape")
    expect(page.locator("tbody tr")).to_have_count(6)
    expect(page.locator("tbody input:checked")).to_have_count(0)
    assert sorted(run.rerun_of for run in site.runs() if run.rerun_of) == [first, third]


def test_a_slash_leads_to_the_search_box_unless_it_is_being_typed(api, page):
    run = fail(api.site, "report", 1)
    page.goto(f"{api.url}/jobs")
    page.get_by_label("Job or description").press("/")
    expect(page.get_by_label("Job or description")).to_have_value("/")
    page.get_by_role("heading", name="Jobs").click()
    page.keyboard.type("/report@2027-01-01\n")
    expect(page).to_have_url(f"{api.url}/runs/{run}")
