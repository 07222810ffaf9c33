import csv
import io

import pytest

from rota.errors import ApprovalNeededError
from rota.model import spreadsheets
from rota.web.console.actions import ACTIONS
from rota.web.console.run_list import PAGE

from support.api import say
from support.console import Page, Visitor
from support.releases import two_releases

MARKUP = """"'></textarea></title><img src=x onerror=alert(1) data-mark>"""
FLOW = ("/day", "/map")
ODD = ("", "0", "-1", "9" * 30, "\0", "é%/[*", "0001-01", "9999-12", "9999-12-31", "0001-01-01")


def crawl(visitor, most=400):
    """Every page and form that links and buttons lead to, bar the endless months and filters."""
    ahead, pages = ["/"], {}
    while ahead:
        assert len(pages) < most
        if (path := ahead.pop()) in pages:
            continue
        page = pages[path] = visitor.page(path)
        plain = (each.partition("#")[0] for each in page.links if "?" not in each)
        plain = (each for each in plain if not each.startswith("/day/") or "-01-04/" in each)
        ahead += [each for each in plain if each and not each.endswith((".csv", "/log"))]
        ahead += [f"/do/{name}?subject={subject}" for name, subject in page.buttons]
    return pages


def rows(answer):
    return list(csv.DictReader(io.StringIO(answer.content.decode("utf-8-sig"))))


def listed(page):
    return [int(given["id"][4:]) for _, given in page.elements if given.get("id", "")[:4] == "run-"]


def test_markup_stays_text_on_every_page(api, admin):
    site, client, quoted = api.site, api.site.client, MARKUP.replace("'", "''")
    site.define(
        """
        locks: {marked: {description: 'M'}}
        queues: {marked: {description: 'M'}}
        jobs:
          marked:
            description: 'M'
            params: {text: {default: 'M', description: 'M'}, pick: {choices: ['M'], default: 'M'}}
            run: 'M'
          asking:
            steps:
              - name: rows
                for_each: {rows: [{n: 'M'}], key: n, description: "${{ row.n }}"}
                run: x
              - {name: ask, ask: 'M'}
        """.replace("'M'", f"'{quoted}'"),
        "marked.yaml",
    )
    site.start("asking")
    site.drive()
    say(site, run := site.start("marked"), 0, MARKUP.encode())
    site.end(run, 1, outputs={MARKUP: MARKUP}, message=MARKUP)
    client.add_schedule("marked", when="0 9 * * *", description=MARKUP, params={"text": MARKUP})
    client.add_blackout("marked", starts="0 1 * * sun", lasts="1h", description=MARKUP)
    client.hold_queue("marked", MARKUP)
    client.set_variable("marked", MARKUP)
    client.add_user("marked", "submitter", jobs=[MARKUP])

    pages = crawl(admin)
    for path in (
        "/runs",
        "/jobs",
        "/audit",
        "/plan",
        "/do/cancel",
        "/sign-in",
        "/jobs/marked",
        *FLOW,
    ):
        for key in ("q", "job", "status", "type", "subject", "next", "why", "team", "open"):
            pages[f"{path}?{key}"] = Page(admin.get(path, **{key: MARKUP}))
    assert [p for p, page in pages.items() if any("data-mark" in e[1] for e in page.elements)] == []
    shown = {path for path, page in pages.items() if MARKUP in page.text}
    assert shown >= {"/", "/runs", f"/runs/{run}", "/jobs/marked", "/schedules", "/audit", "/users"}
    log = admin.get(f"/runs/{run}/log")
    assert (log.text, log.headers["content-type"]) == (MARKUP, "text/plain; charset=utf-8")
    assert log.headers["x-content-type-options"] == "nosniff"


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+1", "@SUM(A1)", "\t=1", "\r=1", "\uff1d1"])
def test_a_formula_is_exported_as_text(text):
    assert spreadsheets.lines([[text]]).decode() == f'"\'{text}"\r\n'


def test_exports_keep_formulas_as_text_and_numbers_as_numbers(api, admin):
    api.site.end(run := api.site.start("report"), -9, message='=1+1,"\n=2')
    api.site.client.pause("payroll", "@SUM(A1)")
    (row,) = rows(admin.get("/runs.csv"))
    assert (row["id"], row["return_code"], row["message"]) == (str(run), "-9", "'=1+1,\"\n=2")
    assert rows(admin.get("/audit.csv", type="schedule.paused"))[0]["note"] == "'@SUM(A1)"


def test_runs_come_by_the_page_and_are_exported_whole(api, admin):
    api.site.client.submit_many("report", [{}] * 1001)
    first = admin.page("/runs")
    second = admin.page(next(each for each in first.links if "before=" in each))
    assert listed(first) + listed(second) == list(range(1001, 1001 - 2 * PAGE, -1))
    assert "queued 1,000+" in first.text
    assert [int(row["id"]) for row in rows(admin.get("/runs.csv"))] == list(range(1001, 0, -1))


def test_runs_are_searched(api, admin):
    site = api.site
    site.end(failed := site.start("report"), 1)
    payroll, chain = site.start("payroll", date="2027-01-01"), site.start("close")
    site.client.answer(chain, True)
    site.settle()
    call = site.running()["load"]
    searches = {
        "": [chain, payroll, failed],
        "children=1": [call, chain, payroll, failed],
        "status=failed": [failed],
        "q=ROLL": [payroll],
        "q=close/load": [call],
        "job=report&q=pay": [payroll],
        "date=2027-01-01": [payroll],
        f"parent={chain}": [call],
    }
    assert {query: listed(admin.page(f"/runs?{query}")) for query in searches} == searches
    assert admin.get("/runs", q=f"#{call}").headers["location"] == f"/runs/{call}"
    assert admin.page("/runs?job=report").form("/runs")["job"] == "report"


def test_times_are_in_the_zone_of_the_browser(api, admin):
    for zone, shown in (("Asia/Tokyo", "17:00"), ("No/Where", "08:00"), ("../x", "08:00")):
        assert (
            f"Mon 4 Jan, {shown}"
            in Visitor(api, f"{admin.cookie}; rota-zone={zone}").page("/").text
        )


def test_the_plan_marks_holidays_and_blackouts_at_the_edges_of_a_month(api, admin):
    client = api.site.client
    api.site.define("calendars: {england: {holidays: GB-ENG}}", "calendars.yaml")
    client.add_blackout("move", **{"from": "2027-03-31 20:00", "to": "2027-04-02"}, then="defer")
    for zone in ("Pacific/Kiritimati", "Pacific/Pago_Pago"):
        client.add_schedule("report", when="30 0,23 * * *", timezone=zone)
    march, april = admin.page("/plan", day="2027-03-31"), admin.page("/plan", month="2027-04")
    assert "★ Good Friday" in march.text
    assert (march.text.count("■ move"), april.text.count("■ move")) == (1, 1)
    assert "defer blackout" in march.text


def test_no_odd_value_in_a_query_is_a_fault_of_the_server(api, admin):
    api.site.end(api.site.start("report"))
    keys = {
        "/runs": "q job status date owner schedule parent before",
        "/runs/1/log/stream": "after",
        "/jobs": "page",
        "/jobs/report": "version why month",
        "/day": "date q team tag folder by group status page",
        "/map": "date q job open folder",
        "/plan": "month day job",
        "/audit": "type job actor before",
    }
    asked = [(path, key, odd) for path in keys for key in keys[path].split() for odd in ODD]
    assert [
        each for each in asked if admin.get(each[0], **dict([each[1:]])).status_code > 404
    ] == []


def test_no_odd_value_in_a_form_is_a_fault_of_the_server(api, admin):
    site, client = api.site, api.site.client

    def subject_for(action):
        """A new one each time, since an odd value may well be accepted."""
        if action in ("approve", "reject"):
            site.define("jobs: {pay: {run: x, approve: submit}}", "pay.yaml")
            with pytest.raises(ApprovalNeededError) as asked:
                client.submit("pay")
            return asked.value.request.id
        about = ACTIONS[action].about("any")
        match about.kind if about else "job":
            case "run" if action in ("rerun", "set-ok", "remove"):
                return client.cancel(client.submit("report")).id
            case "run":
                return site.start("close")
            case "schedule" | "schedule-runs":
                return client.add_schedule("report", when="0 9 * * *").name
            case "blackout":
                return client.add_blackout(action, starts="0 1 * * sun", lasts="1h").name
            case "user":
                return client.add_user(action, "viewer").name
            case "token":
                return client.create_token(action, "viewer").name
            case "node":
                return site.add_node().node
            case "variable":
                client.set_variable(action, 1)
                return action
            case "date":
                site.define(f"jobs: {{{action}: {{run: x, after: [payroll]}}}}", f"{action}.yaml")
                return f"{action}@2027-01-04"
            case "source":
                return f"finance to {two_releases(site)[0]}"
            case "queue":
                return "default"
        return "report"

    faults = []
    for name in ACTIONS:
        shown = admin.form(name, subject_for(name))
        shown |= {key: value for key, value in (("name", "x"), ("role", "viewer")) if key in shown}
        for key in shown.keys() - {"csrf", "back"}:
            for odd in ("9" * 30, "\0", "é=[*"):
                if admin.post(f"/do/{name}", shown | {key: odd}).status_code >= 500:
                    faults.append((name, key, odd))
    assert faults == []


def test_two_deadlines_of_one_job_each_name_their_run(api, operator):
    api.site.define("jobs: {due: {run: x, wait_for: {signal: fx}, deadline: '23:00'}}", "due.yaml")
    made = [api.site.client.submit("due") for _ in range(2)]
    api.site.settle()
    card = (
        " ".join(operator.page("/").text.split()).partition("Deadlines")[2].partition("Running")[0]
    )
    assert all(f"due #{run.id} " in card for run in made)
