"""One bad stored thing is shown as such, the rest as usual, and it can be got rid of."""

import json

import pytest
from click.testing import CliRunner

import rota
from rota.cli.main import rota as command

from support.console import Visitor
from support.virtual import instant

FILE = """
calendars: {days: {}}
locks: {gate: {}}
queues: {slow: {limit: 2}}
blackouts: {freeze: {starts: "0 1 * * sun", lasts: 1h}}
jobs:
  bad:
    queue: slow
    locks: gate
    deadline: "23:00"
    steps: [{name: one, run: x}]
schedules: {daily: {job: bad, when: "0 9 * * *", calendar: days}}
"""
STORED = {
    "job": "bad",
    "schedule": "daily",
    "calendar": "days",
    "blackout": "freeze",
    "lock": "gate",
    "queue": "slow",
}
PAGES = """/ /runs /runs.csv /runs?to_repair=1 /deadlines /jobs /jobs/bad /jobs/bad?why=2027-01-05
    /jobs/report /plan /plan?day=2027-01-05 /schedules /blackouts /locks /nodes /audit?all=1
    /runs/1 /runs/2 /runs/3"""
REQUESTS = """/status /deadlines /runs /jobs /jobs/bad /jobs/bad/runs /jobs/bad/versions /schedules
    /blackouts /locks /queues /events?after=0 /runs/1 /runs/1/tree /runs/1/why /runs/1/events
    /plan?from=2027-01-04&to=2027-01-11 /plan/closures?from=2027-01-04&to=2027-01-11"""
COMMANDS = """status, runs, deadlines, jobs, jobs bad, schedules, blackout list, locks, queues,
    events, show 1, why 1, logs 1, why bad --date 2027-01-05, plan --from 2027-01-04"""


@pytest.fixture
def site(api):
    """Runs 1 and 2 are of the job `bad`, and run 3 is of another."""
    api.site.define(FILE, "bad.yaml")
    api.site.client.submit("bad", at="2027-01-04 20:00")
    api.site.client.submit("bad", at="2027-01-04 21:00")
    api.site.client.submit("report")
    return api.site


def store(site, sql, *args):
    with site.database.write() as tx:
        tx.execute(sql, *args)
        tx.revise()
    site.client._session.cache.clear()


def read_everything(api, admin):
    """What the console, the API and the command line each show."""
    api.session.cache.clear()
    pages, answers, printed = {}, {}, {}
    for zone in ("Pacific/Kiritimati", "Pacific/Pago_Pago"):
        abroad = Visitor(api, f"{admin.cookie}; rota-zone={zone}")
        pages |= {path: abroad.page(path).text for path in PAGES.split()}
    for path in REQUESTS.split():
        answer = api.call(f"GET {path}", who="viewer")
        assert answer.status_code == 200, (path, answer.text)
        answers[path] = answer.text
    assert api.connect("viewer").status() == api.site.client.status()
    for words in map(str.split, COMMANDS.split(",")):
        done = CliRunner().invoke(command, ["--db", str(api.site.folder / "rota.db"), *words])
        assert done.exit_code == 0, (words, done.exception, done.output)
        printed[" ".join(words)] = done.output
    assert "report #3" in pages["/runs"]
    assert "payroll" in pages["/plan?day=2027-01-05"]
    return pages, answers, printed


@pytest.mark.parametrize("kind", STORED)
@pytest.mark.parametrize("damage", ["newer", "garbled"])
def test_a_definition_that_cannot_be_read_is_shown_so_and_replaced(api, site, admin, kind, damage):
    with site.database.read() as tx:
        spec = tx.value("SELECT spec FROM definitions WHERE name = ?", STORED[kind])
    newer = json.dumps(json.loads(spec) | {"from_the_future": 1})
    bad = newer if damage == "newer" else spec[:-1]
    store(site, "UPDATE definitions SET spec = ? WHERE name = ?", bad, STORED[kind])

    pages, _, printed = read_everything(api, admin)
    (broken,) = site.client.status().broken
    assert (broken.kind, broken.name) == (kind, STORED[kind])
    assert damage == "garbled" or "from_the_future" in broken.cause
    assert broken.cause in pages["/"]
    assert broken.cause in printed["status"]

    assert site.define("jobs: {other: {run: x}}", "other.yaml").added == ["job other"]
    assert site.define(FILE, "bad.yaml").changed == [f"{kind} {STORED[kind]}"]
    assert site.client.status().broken == []
    assert site.client.cancel(1).status == "canceled"
    assert site.client.remove(1) == [1]


@pytest.mark.parametrize("by", ["hand", "its file"])
def test_a_schedule_and_a_blackout_that_cannot_be_read_can_be_removed(site, admin, by):
    where = "name IN ('daily', 'freeze')"
    store(site, f"""UPDATE definitions SET spec = '{{"job":"bad","when":{{}}}}' WHERE {where}""")
    admin.api.session.cache.clear()
    site.now += 7200  # a firing is overdue
    if by == "hand":
        admin.do("remove-schedule", "daily")
        admin.do("remove-blackout", "freeze")
    else:
        site.define("jobs: {}", "bad.yaml")
    assert (site.client.status().broken, site.client.blackouts()) == ([], [])
    assert site.client.schedules(job="bad") == []


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("date = '9999-12-31'", "outside the years"),
        (f"due = {instant('9999-12-31 23:59')}, wake = {instant('9999-12-31')}", "outside the"),
        (f"due = {instant('0001-01-01 00:00')}", "outside the years"),
        ("due = 1e18", "Error"),
        ("zone = 'Mars/Olympus'", "Mars/Olympus"),
        ("params = '{'", "Error"),
        ("state = '{'", ""),
        ("state = '[]'", ""),
        ("""state = '{"history": {"deadline": "soon"}}'""", "wrong shape"),
    ],
)
def test_a_run_that_cannot_be_read_is_shown_so_and_canceled(api, site, admin, change, cause):
    store(site, f"UPDATE live SET {change} WHERE id = 1")
    pages, answers, printed = read_everything(api, admin)
    shown = site.get(1).unreadable
    assert cause in shown
    assert all(shown in text for text in (pages["/"], pages["/runs"], pages["/runs/1"]))
    assert all(shown in printed[each] for each in ("status", "runs", "show 1"))
    assert (site.get(2).unreadable, json.loads(answers["/runs/1"])["unreadable"]) == (None, shown)
    admin.do("cancel", "1")
    assert site.get(1).ended
    read_everything(api, admin)
    assert site.client.remove(1) == [1]


@pytest.mark.parametrize("day", ["0001-01-02", "9999-12-30"])
def test_far_dates_that_were_let_into_definitions_stop_no_page(api, site, admin, day):
    site.client.add_schedule("report", name="once", when="at 2222-02-02 12:00")
    site.client.add_schedule("report", name="rate", when="FREQ=DAILY", start="2222-02-02")
    site.client.add_blackout("far", **{"from": "2222-02-02"}, lasts="30d")
    store(site, "UPDATE definitions SET spec = replace(spec, '2222-02-02', ?)", day)
    if day.startswith("9999"):
        store(site, "UPDATE schedules SET next_at = ? WHERE job = 'report'", instant(day))
    read_everything(api, admin)
    for name in ("once", "rate"):
        admin.do("remove-schedule", name)
    admin.do("remove-blackout", "far")


def test_an_end_that_means_never_is_accepted_and_shown(api, site, admin):
    site.client.add_schedule("report", when="0 9 * * *", end="9999-12-30")
    for zone in ("UTC", "Asia/Tokyo"):
        never = {"from": "2027-01-04 07:00", "to": "9999-12-31 23:59", "timezone": zone}
        site.client.add_blackout(zone[:3], **never, jobs="bad", then="defer")
    held = site.start("bad")
    assert site.state(held) == "waiting/blackout"
    pages, _, _ = read_everything(api, admin)
    assert not any("unreadable" in text for text in pages.values())


def test_a_rehearsal_leaves_out_what_cannot_be_read_and_says_so(site):
    store(site, "UPDATE definitions SET spec = '{\"newer\": 1}' WHERE name = 'bad'")
    played = site.client.rehearse("2027-01-05", "2027-01-05")
    assert {run.job for run in played.runs} == {"payroll"}
    assert any("job bad" in each for each in played.assumptions)
    with pytest.raises(rota.InvalidError, match="newer"):
        site.client.submit("bad")
