"""In Chromium: no list is cut in silence, counts are true, and undone work stays on Tonight."""

import re
import subprocess

import pytest
from playwright.sync_api import expect

from support.api import say
from support.browser import button, confirm

pytestmark = pytest.mark.xdist_group("browser")


def fail(site, job="report"):
    site.end(run := site.start(job), 1)
    return run


def expect_to_repair(page, number):
    expect(page.locator("#tiles a", has_text="to repair").locator("strong")).to_have_text(number)


def test_a_long_log_shows_its_end_and_says_that_the_start_is_left_out(api, page):
    run, numbers = api.site.start("report"), "".join(f"{n}\n" for n in range(1, 3001)).encode()
    say(api.site, run, 0, numbers + b"the ledger is locked\n")
    api.site.end(run, 1)
    page.goto(f"{api.url}/runs/{run}")
    log = page.get_by_label("Log")
    expect(log).to_contain_text("3000\nthe ledger is locked")
    expect(log).to_contain_text(re.compile(r"bytes are left out. See “The whole log”\s*1002\s"))
    whole = page.get_by_role("link", name="The whole log").get_attribute("href")
    assert page.request.get(api.url + whole).body().startswith(numbers)


def test_a_log_that_outgrows_the_page_says_so(api, page):
    run = api.site.start("report")
    for number in range(10):
        say(api.site, run, number * 60_000, b"x" * 59_999 + b"\n")
    api.site.end(run)
    page.goto(f"{api.url}/runs/{run}")
    expect(page.get_by_label("Log").locator(".gap")).to_contain_text("Earlier output is left out")


def test_35_failures_are_counted_and_all_can_be_reached(api, page):
    failed = [fail(api.site) for _ in range(35)]
    api.site.end(api.site.start("report"))
    page.goto(api.url)
    expect_to_repair(page, "35")
    expect(page).to_have_title(re.compile(r"^\(35\)"))
    expect(page.locator("#trouble")).to_contain_text("20 of 35 are shown")
    page.locator("#trouble").get_by_role("link", name="See all 35").click()
    expect(page.locator("tbody tr")).to_have_count(35)
    expect(page.locator(f"#run-{failed[0]}")).to_be_visible()


def test_runs_for_next_month_hide_neither_what_runs_nor_what_waits(api, page):
    for _ in range(21):
        api.site.client.submit("report", at="2027-02-10 09:00")
    running, waiting = api.site.start("payroll"), api.site.start("payroll")
    page.goto(api.url)
    expect(page.locator("#running")).to_contain_text(f"payroll #{running}")
    expect(page.locator("#waits")).to_contain_text(f"payroll #{waiting}")
    page.locator("#later").get_by_role("link", name="See all 21").click()
    expect(page.locator("tbody tr")).to_have_count(21)


def test_a_failure_stays_when_its_rerun_is_canceled_or_removed(api, page, errors):
    failed = fail(api.site)
    api.site.client.hold_queue("default")
    page.goto(api.url)
    confirm(page, "Rerun", within=page.locator("#trouble"))
    again = api.site.get(failed).rerun
    page.goto(f"{api.url}/runs/{again}")
    confirm(page, "Cancel run")
    page.goto(api.url)
    expect_to_repair(page, "1")
    expect(page.locator(f"#trouble-{failed}")).to_contain_text(f"Its rerun #{again} was canceled")
    expect(button(page.locator(f"#trouble-{failed}"), "Rerun")).to_be_visible()

    page.goto(f"{api.url}/runs/{again}")
    confirm(page, "Remove")
    page.goto(api.url)
    expect_to_repair(page, "1")
    confirm(page, "Set OK", "done by hand", page.locator(f"#trouble-{failed}"))
    expect_to_repair(page, "0")
    errors[:] = [each for each in errors if "404" not in each]  # if the removed run's page looked


def test_an_unknown_run_stays_when_its_locks_are_released(api, page):
    api.site.end(run := api.site.start("payroll"), None, "lost")
    page.goto(api.url)
    row = page.locator(f"#trouble-{run}")
    confirm(page, "Release", within=row)
    expect(button(row, "Release")).to_be_hidden()
    expect(button(row, "Rerun")).to_be_visible()
    expect_to_repair(page, "1")


def test_the_plan_sums_up_schedules_that_fire_every_minute(api, page):
    for _ in range(3):
        api.site.client.add_schedule("report", when="* * * * *")
    api.site.client.add_blackout("move", **{"from": "2027-01-20 10:00"}, lasts="2h")
    page.goto(f"{api.url}/plan")
    expect(page.locator(".day", has_text="report ×4,320")).to_have_count(30)  # noqa: RUF001
    expect(page.locator(".day", has_text="payroll")).to_have_count(31)
    page.locator(".day", has_text="report ×360").click()  # noqa: RUF001
    day = page.locator("#day")
    expect(day.locator("tbody tr")).to_have_count(3 * 3 + 1)
    day.get_by_role("link", name="and 119 more").first.click()
    expect(page.get_by_text("Page 1 of 44")).to_be_visible()


def test_a_plan_that_is_refused_does_not_say_that_nothing_fires(api, page):
    page.goto(f"{api.url}/plan?day=2027-01-20&job=payrol")
    expect(page.locator("#day")).to_contain_text("This day cannot be listed")
    expect(page.get_by_text("Nothing fires")).to_have_count(0)


@pytest.mark.parametrize("start", ["9999-12-31T23:59", "0001-01-01T00:00"])
def test_a_start_in_an_absurd_year_is_refused(api, page, errors, start):
    page.goto(f"{api.url}/jobs/report")
    page.get_by_label("Start at").fill(start)
    button(page, "Submit").click()
    expect(page.get_by_role("alert").first).to_contain_text("outside the years 1900 to 2999")
    assert api.site.runs() == []
    errors[:] = [each for each in errors if "400" not in each]


def test_a_long_chain_and_many_events_lead_to_the_rest(api, page):
    steps = ", ".join(f"{{name: s{n}, run: x}}" for n in range(305))
    api.site.define(f"jobs: {{long: {{steps: [{steps}]}}}}", "long.yaml")
    run = api.site.start("long")
    for _ in range(30):
        api.site.client.hold(run)
        api.site.client.release(run)
    page.goto(f"{api.url}/jobs/long")
    expect(page.locator("#recent")).to_contain_text("60 of 305 steps are shown")
    page.get_by_role("link", name="A run has them all").click()
    page.get_by_role("link", name="5 later steps").click()
    expect(page.locator("#step-s304")).to_be_visible()
    expect(page.locator("#events")).not_to_contain_text("run.created")
    while page.get_by_role("link", name="Older").count():
        page.goto(api.url + page.get_by_role("link", name="Older").get_attribute("href"))
    expect(page.locator("#events")).to_contain_text("run.created")


def test_what_is_removed_stays_removed_when_the_server_starts_again(real, tab):
    real.write(
        "jobs.yaml",
        """
        jobs: {post: {run: "true"}}
        schedules: {nightly: {job: post, when: "0 22 1 1 *"}, other: {job: post, when: "0 5 1 1 *"}}
        blackouts: {freeze: {starts: "0 1 1 2 *", lasts: 1h}}
        """,
    )

    def serve():
        options = {"stderr": subprocess.PIPE, "text": True}
        server = real.spawn("serve", "jobs.yaml", "--port", 0, **options)
        link = next(m for line in server.stderr if (m := re.search(r"(http\S+)/sign-in/\S+", line)))
        tab.goto(link[0])
        button(tab, "Sign in").click()
        expect(tab.get_by_role("link", name="Schedules")).to_be_visible()
        return server, link[1]

    server, url = serve()
    for path, row in (("schedules", "nightly"), ("schedules", "other"), ("blackouts", "freeze")):
        tab.goto(f"{url}/{path}")
        confirm(tab, "Remove", within=tab.locator(f"#{path[:-1]}-{row}"))
    real.client.add_schedule("post", name="other", when="0 7 1 1 *")
    tab.goto("about:blank")
    server.terminate()
    server.wait()

    _, url = serve()
    tab.goto(f"{url}/schedules")
    expect(tab.locator("tbody tr")).to_have_count(1)
    expect(tab.locator("#schedule-other")).to_contain_text("0 7 1 1 *")
    tab.goto(f"{url}/blackouts")
    expect(tab.get_by_text("There is no blackout.")).to_be_visible()
    tab.close()
