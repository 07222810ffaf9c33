"""What Jobs, Schedules, Runs, Audit, Plan and the search box find."""

import csv
import io
from urllib.parse import parse_qsl, urlsplit

import pytest

from rota.operations.foresight import plans
from rota.operations.lists import audit

from support.console import Page, Visitor, signed_in

FINANCE = """
team: finance
jobs:
  feed: {run: x, tags: [Daily], description: 100% of the rates, schedule: "0 22 * * *"}
  card-feed: {run: x, params: {region: {default: south}}}
  three: {tags: [close], steps: [{name: s, calls: [{name: two, run: x}]}]}
schedules:
  cards:
    {job: card-feed, when: "0 23 * * *", params: {region: north}, end: 2027-06-30, date_offset: -1}
"""
CLAIMS = 'team: claims\njobs: {claim-feed: {run: x, tags: [daily], schedule: "0 21 * * *"}}'


def estate(api):
    """Gives the ids of its runs: one of each job, on three dates, and the step's."""
    site = api.site
    for name, text in (("finance", FINANCE), ("claims", CLAIMS)):
        (site.folder / name).mkdir()
        site.define(text, f"{name}/{name}.yaml")
    site.end(feed := site.start("feed", date="2027-01-01"), 1)
    site.end(card := site.start("card-feed", date="2027-01-02"))
    site.end(claim := site.start("claim-feed", date="2027-01-03"), 1)
    three = site.start("three", date="2027-01-03")
    return feed, card, claim, three, site.running()["two"]


def rows_of(page, kind):
    found = (given.get("id", "") for tag, given in page.elements if tag == "tr")
    return [each.removeprefix(f"{kind}-") for each in found if each.startswith(f"{kind}-")]


def exported(visitor, path):
    return list(csv.DictReader(io.StringIO(visitor.get(path).content.decode("utf-8-sig"))))


def next_page(page, key):
    return next((each for each in page.links if f"{key}=" in each), None)


def test_runs_are_narrowed_and_the_export_has_the_same(each_api):
    feed, card, claim, three, two = estate(each_api)
    admin = signed_in(each_api, "admin")
    folder = f"{each_api.site.folder.name}/finance"
    searches = {
        "q=feed": [claim, card, feed],
        'q="FEED"': [feed],
        "q=card feed": [card],
        "q=c*feed": [claim, card],
        "q=two": [two],
        "q=three": [three],
        "q=three&children=1": [two, three],
        "team=finance": [three, card, feed],
        "tag=DAILY": [claim, feed],
        "tag=close&children=1": [two, three],
        f"folder={folder}&q=feed": [card, feed],
        "status=failed,succeeded&team=finance": [card, feed],
        "from=2027-01-02&to=2027-01-03": [three, claim, card],
        "to=2027-01-02": [card, feed],
        "from=2027-01-03&q=feed&status=failed": [claim],
        "from=2027-01-02&team=finance&children=1&status=running": [two, three],
        "from=2027-01-02&q=feed&owner=nobody": [],
        "from=2028-01-01": [],
    }
    for query, ids in searches.items():
        assert rows_of(admin.page(f"/runs?{query}"), "run") == list(map(str, ids)), query
        assert [int(row["id"]) for row in exported(admin, f"/runs.csv?{query}")] == ids, query
    assert [row["job"] for row in exported(admin, f"/runs.csv?q={card}")] == ["card-feed"]


def test_jobs_and_schedules_are_narrowed(each_api):
    estate(each_api)
    each_api.site.client.pause("cards")
    admin = signed_in(each_api, "admin")
    searches = {
        "/jobs?q=feed": ["card-feed", "claim-feed", "feed"],
        '/jobs?q="feed"': ["feed"],
        "/jobs?q=RATES": ["feed"],
        "/jobs?tag=daily&team=claims": ["claim-feed"],
        "/jobs?status=failed,running": ["claim-feed", "feed", "three"],
        "/jobs?status=never-run&q=pay": ["payroll"],
        "/schedules?team=finance": ["cards", "feed"],
        "/schedules?q=card-f": ["cards"],
        "/schedules?job=feed": ["feed"],
        "/schedules?status=paused,finished": ["cards"],
    }
    found = {path: rows_of(admin.page(path), path[1:].split("s?")[0]) for path in searches}
    assert found == searches


def test_jobs_and_schedules_come_fifty_at_a_time(api, admin):
    names = [f"many{number:02}" for number in range(51)]
    jobs = ", ".join(f"{name}: {{run: x, schedule: '0 9 * * *'}}" for name in names)
    api.site.define(f"jobs: {{{jobs}}}", "many.yaml")
    for kind in ("job", "schedule"):
        first = admin.page(f"/{kind}s", q="many")
        second = admin.page(next_page(first, "page"))
        assert (rows_of(first, kind), rows_of(second, kind)) == (names[:50], names[50:])


def test_a_schedule_shows_what_it_gives_and_where_it_comes_from(api, admin):
    estate(api)
    api.connect("bob", "operator").add_schedule("feed", name="extra", when="0 9 * * *")
    cards, extra = (admin.page("/schedules", q=name).text for name in ("cards", "extra"))
    for text in ("region=north", "ends 2027-06-30", "date offset -1", "the file finance.yaml"):
        assert text in cards and text not in extra
    assert "owner bob" in extra and "added at run time" in extra


def test_the_audit_is_narrowed_and_the_export_has_the_same(each_api):
    feed, card, *_ = estate(each_api)
    bob = each_api.connect("bob", "operator")
    bob.rerun(feed, reason="5% were late")  # for 1 January
    bob.skip("claim-feed@2027-01-09", "50 were lost")
    bob.pause("cards")  # This has no business date, and is done on 4 January.
    bob.change_schedule("cards", when="0 20 * * *")
    admin = signed_in(each_api, "admin")
    searches = {
        "job=card-feed": ["schedule.changed", "schedule.paused"],
        'q="feed"': ["run.rerun"],
        "q=5%25": ["run.rerun"],
        "q=LOST were": ["date.skip"],
        "team=claims": ["date.skip"],
        "team=claims&job=feed": [],
        "tag=daily": ["date.skip", "run.rerun"],
        "status=failed,killed": ["run.rerun"],
        "to=2027-01-01": ["run.rerun"],
        "from=2027-01-04&to=2027-01-04": ["schedule.changed", "schedule.paused"],
        "from=2027-01-05": ["date.skip"],
        "type=run.*,date.*": ["date.skip", "run.rerun"],
    }
    for query, types in searches.items():
        rows = exported(admin, f"/audit.csv?actor=bob&{query}")
        assert [row["type"] for row in rows] == types, query
        shown = rows_of(admin.page(f"/audit?actor=bob&{query}"), "event")
        assert shown == [row["cursor"] for row in rows]
    of_a_date = exported(admin, "/audit.csv?all=1&from=2027-01-02&to=2027-01-02")
    assert {row["run"] for row in of_a_date} == {str(card)}
    # It was still 3 January there.
    in_samoa = Visitor(each_api, f"{admin.cookie}; rota-zone=Pacific/Pago_Pago")
    assert len(exported(in_samoa, "/audit.csv?actor=bob&date=2027-01-03")) == 2


def test_a_search_of_very_many_events_says_where_it_stops_and_loses_none(each_api, monkeypatch):
    feed, *_ = estate(each_api)
    each_api.site.client.submit_many("report", [{}] * 20)
    each_api.site.client.rerun(feed)
    admin = signed_in(each_api, "admin")
    queries = ("all=1&to=2027-01-01", "all=1&q=finished")
    whole = [exported(admin, f"/audit.csv?{query}") for query in queries]
    monkeypatch.setattr(audit, "STRETCH", 4)
    for query, rows in zip(queries, whole, strict=True):
        assert rows and exported(admin, f"/audit.csv?{query}") == rows
        path, shown = f"/audit?{query}", []
        assert "too many events to search at once" in admin.page(path).text
        while path:
            shown += rows_of(page := admin.page(path), "event")
            path = next_page(page, "before")
        assert shown == [row["cursor"] for row in rows]


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("/runs?q=pay&from=soon", "From: "),
        ("/runs?from=2027-01-05&to=2027-01-04", "after To"),
        ("/runs.csv?q=pay&status=faild", 'Did you mean "failed"'),
        ("/jobs?q=pay&team=nobody", 'No team named "nobody"'),
        ("/schedules?q=pay&tag=none", 'No tag named "none"'),
        ("/audit?type=run.exploded&actor=bob", "No event has the type 'run.exploded'"),
        ("/audit.csv?folder=nowhere", 'No folder named "nowhere"'),
    ],
)
def test_a_bad_filter_is_named_and_the_form_is_kept(admin, path, message):
    answer = admin.get(path)
    page = admin.page(answer.headers["location"]) if ".csv" in path else Page(answer)
    address = urlsplit(path)
    assert message in page.text
    assert dict(parse_qsl(address.query)).items() <= page.form(address.path.split(".")[0]).items()


def test_the_plan_of_one_job_has_only_its_blackouts_and_names_its_schedules(api, admin):
    estate(api)
    for name, job in (("of-cards", "card-*"), ("of-claims", "claim-*")):
        api.site.client.add_blackout(name, starts="0 1 20 1 *", lasts="1h", jobs=[job])
    page = admin.page("/plan", job="card-feed", day="2027-01-20")
    assert "■ of-cards" in page.text and "of-claims" not in page.text
    assert "/schedules?q=%22cards%22" in page.links
    assert "■ of-claims" in admin.page("/plan").text


def test_a_plan_says_so_when_it_leaves_out_very_many_followers(api, admin, monkeypatch):
    api.site.define("jobs: {payslips: {run: x, after: [payroll]}}", "more.yaml")
    assert "payslips" in admin.page("/plan").text
    monkeypatch.setattr(plans, "MAX_FOLLOWER_DATES", 50)
    month = admin.page("/plan").text
    assert "leaves out 1 job" in month and "payslips" not in month
    assert "/jobs/payslips" in admin.page("/plan", day="2027-01-20").links
    assert "leaves out" not in admin.page("/plan", job="payslips").text


def test_the_search_finds_jobs_runs_and_schedules(api, admin):
    feed, card, _, _, two = estate(api)
    for words, run in ((f"#{card}", card), (f" {two} ", two), ("feed@2027-01-01", feed)):
        assert admin.get("/search", q=words).headers["location"] == f"/runs/{run}"
    links = admin.page("/search", q="feed").links
    jobs = [each for each in links if each.startswith("/jobs/")]
    assert jobs == ["/jobs/feed", "/jobs/card-feed", "/jobs/claim-feed"]
    assert {f"/runs/{card}", "/schedules?q=%22cards%22"} < set(links)
    assert f"/runs/{two}" in admin.page("/search", q="two").links
    assert "/day/2027-01-20/feed" in admin.page("/search", q="feed@2027-01-20").links
    assert "No job, run or schedule matches" in admin.page("/search", q="#999").text
    assert "soon" in admin.page("/search", q="feed@soon").text.partition("JOB@")[2]


def test_no_list_or_search_shows_another_team_or_a_submitter_another_person(api):
    feed, card, claim, *_ = estate(api)
    anna = signed_in(api, "anna", "viewer", team="finance")
    bob = signed_in(api, "bob", "submitter", jobs=["feed"])
    bob.do("submit", "feed")
    own = f"/runs/{max(run.id for run in api.site.runs())}"
    for path in ("/search", "/runs", "/jobs", "/schedules", "/audit"):
        for query in ({"q": "feed"}, {"tag": "daily"}, {"team": "clams"}, {"q": f"#{claim}"}):
            assert "claim" not in anna.get(path, **query).text, (path, query)
    assert f"/runs/{claim}" not in anna.page("/search", q="claim-feed@2027-01-03").links
    for path in ("/search?q=feed", "/runs?tag=daily", "/runs?team=finance&from=2027-01-01"):
        page = bob.page(path)
        assert [each for each in page.links if each.startswith("/runs/")] == [own], path
        assert "card" not in page.text
    for words in (f"#{feed}", "feed@2027-01-01", str(card)):
        assert f"/runs/{feed}" not in bob.page("/search", q=words).links


def test_a_month_of_too_many_schedules_is_refused_until_it_is_narrowed(api, admin, monkeypatch):
    estate(api)
    monkeypatch.setattr(plans, "MAX_SCHEDULES", 2)
    whole = admin.page("/plan", day="2027-01-20")
    assert "there are 4" in whole.text and "/jobs/payroll" in whole.links
    claims = admin.page("/plan", team="claims")
    assert "claim-feed" in claims.text and "payroll" not in claims.text
    assert "/plan?month=2027-02&team=claims" in claims.links
