"""Routes that only the API and the console have, and searches by a part of a name."""

from support.api import refusal


def ids(api, request, who="admin"):
    return [each["id"] for each in api.call(request, who=who).json()]


def test_one_job_is_whole_for_a_viewer_and_an_outline_for_a_submitter(each_api):
    each_api.token("bob", "submitter", jobs=["rep*"])
    whole, outline = (each_api.call("GET /jobs/report", who=w).json() for w in ("viewer", "bob"))
    assert (whole["version"], whole["definition"]["run"]) == (1, "x")
    assert outline["definition"]["params"] == whole["definition"]["params"]
    assert ("run" in outline["definition"], outline["source"]) == (False, "")
    assert refusal(each_api.call("GET /jobs/payroll", who="bob")) == (404, "not_found")
    assert "payroll" in each_api.call("GET /jobs/payrol").text
    assert "payroll" not in each_api.call("GET /jobs/payrol", who="bob").text


def test_the_runs_of_a_job_come_newest_first_with_their_steps(each_api):
    first, own = each_api.site.start("close"), each_api.connect("submitter").submit("close").id
    each_api.site.start("report")
    assert ids(each_api, "GET /jobs/close/runs") == [own, first]
    assert ids(each_api, "GET /jobs/close/runs", "submitter") == [own]
    (newest,) = each_api.call("GET /jobs/close/runs?limit=1").json()
    assert [step["name"] for step in newest["steps"]] == ["approve", "load"]
    assert refusal(each_api.call("GET /jobs/close/runs?limit=0")) == (400, "invalid")


def test_a_run_keeps_the_definition_that_it_began_with(each_api):
    site = each_api.site
    site.define("jobs: {pair: {steps: [{name: one, run: old}]}}", "pair.yaml")
    chain = site.start("pair")
    site.define("jobs: {pair: {steps: [{name: one, run: new}]}}", "pair.yaml")
    assert each_api.call(f"GET /runs/{chain}/definition").json()["steps"][0]["run"] == "old"
    assert each_api.call(f"GET /runs/{site.running()['one']}/definition").json()["run"] == "old"
    assert refusal(each_api.call("GET /runs/999/definition")) == (404, "not_found")


def test_closures_are_the_holidays_and_the_first_window_of_each_day(each_api):
    each_api.site.define("calendars: {england: {holidays: GB-ENG}}", "calendars.yaml")
    each_api.site.client.add_blackout("patch", starts="0 1,13 * * sun", lasts="2h")
    found = each_api.call("GET /plan/closures?from=2027-03-26&to=2027-03-28").json()
    assert found["holidays"] == [
        {"calendar": "england", "date": "2027-03-26", "name": "Good Friday"}
    ]
    assert [
        (each["blackout"], each["start"][:16], each["end"][:16]) for each in found["windows"]
    ] == [("patch", "2027-03-28T01:00", "2027-03-28T03:00")]
    backwards = each_api.call("GET /plan/closures?from=2027-03-28&to=2027-03-26")
    assert refusal(backwards) == (400, "invalid")


def test_a_glob_finds_runs_in_any_letter_case_and_a_name_only_as_it_is(each_api):
    report, payroll = each_api.site.start("report"), each_api.site.start("payroll")
    each_api.site.end(report)
    wanted = {"*R*": [payroll, report], "PAY%3FOLL": [payroll], "REPORT": [], "none*": []}
    assert {job: ids(each_api, f"GET /runs?job={job}") for job in wanted} == wanted
    assert ids(each_api, f"GET /runs?job=*R*&before={payroll}") == [report]
    assert each_api.call("GET /runs/count?job=*R*").json() == 2


def test_the_events_of_an_actor_are_its_submissions_and_its_actions_in_order(each_api):
    bob = each_api.connect("bob", "operator")
    bob.submit("report")
    bob.pause("payroll")
    each_api.site.start("report")
    bob.submit("report")
    latest = each_api.call("GET /events/latest?actor=bob&limit=2").json()
    assert [each["type"] for each in latest] == ["run.created", "schedule.paused"]
    every = [each.type for each in bob.events(actor="bob")]
    assert every == ["run.created", "schedule.paused", "run.created"]
