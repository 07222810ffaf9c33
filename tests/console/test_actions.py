"""Each button is found on its page, and its form is sent as a browser would send it."""

import re
from pathlib import Path

import pytest

import rota
from rota.web.console.actions import ACTIONS

from support.console import Page, Visitor, press, signed_in

MORE = """
jobs:
  typed:
    params:
      region: {choices: [emea, asia], default: asia}
      entity: {choices: [DE, NO]}
      dry: {type: bool, default: true}
      rows: {type: int, default: 30}
      day: {type: date, default: 2027-02-01}
      extra: {type: json, default: {a: [1]}}
      text: {default: "two\\nlines"}
      blank: {type: float, default: null}
    run: x
  twice: {steps: [{name: one, ask: "First?"}, {name: two, ask: "Second?"}]}
  pair: {steps: [{name: first, run: x}, {name: second, run: x}]}
"""


@pytest.fixture
def site(api):
    api.site.define(MORE, "more.yaml")
    return api.site


def on_run(visitor, action, run, typed=None):
    return press(visitor, f"/runs/{run}", action, run, typed)


def audited(site):
    last = list(site.client.events(audit=True))[-1]
    return last.type, last.actor, last.note


def secret_of(answer):
    return re.search(r'id="secret"[^>]*>([^<]+)', answer.text)[1]


def test_every_action_is_pressed_by_some_test():
    text = "".join(each.read_text() for each in Path(__file__).parent.glob("test_*.py"))
    pressed = re.findall(r'(?:press\(\w+, [^,]+|on_run\(\w+), "([\w-]+)"', text)
    assert set(pressed) == set(ACTIONS)


def test_a_submission_starts_with_its_defaults_and_keeps_their_types(site, operator):
    shown = operator.page("/jobs/typed").form("/do/submit")
    names = ("region", "entity", "dry", "rows", "day")
    assert [shown[f"params.{name}"] for name in names] == ["asia", "", "true", "30", "2027-02-01"]
    answer = press(operator, "/jobs", "submit", "typed", {"params.entity": "NO"})
    (run,) = site.runs("typed")
    assert (answer.headers["location"], run.owner) == (f"/runs/{run.id}?done=submit", "operator")
    assert run.params == site.client.submit("typed", {"entity": "NO"}).params


def test_a_submission_takes_what_was_typed(site, operator):
    typed = {"entity": "DE", "dry": "false", "rows": "", "extra": "[2]", "text": " a\r\nb "}
    when = {"date": "2027-01-08", "at": "2027-01-08 22:00"}
    operator.do("submit", "typed", {f"params.{k}": v for k, v in typed.items()} | when)
    (run,) = site.runs("typed")
    assert [run.params[name] for name in typed] == ["DE", False, 30, [2], " a\nb "]
    assert (run.status, str(run.date), run.due.hour) == ("scheduled", "2027-01-08", 22)


def test_a_refused_form_comes_back_as_it_was_typed(site, operator):
    typed = {"params.entity": "DE", "params.rows": "many", "params.dry": "false"}
    page = Page(operator.attempt("submit", "typed", typed))
    assert (page.status, "is not a whole number" in page.text) == (400, True)
    assert page.form("/do/submit").items() >= typed.items()
    assert site.runs("typed") == []


def test_questions_are_answered(site, operator):
    agreed, refused = site.start("close"), site.start("close")
    assert "Go?" in operator.page("/do/yes", subject=agreed).text
    press(operator, "/", "yes", agreed, {"reason": "checked"})
    assert audited(site) == ("run.answer", "operator", "checked")
    on_run(operator, "no", refused)
    site.drive()
    assert (site.get(agreed).status, site.get(refused).status) == ("succeeded", "failed")


def test_an_answer_does_not_go_to_a_question_that_came_after_its_form(site, operator):
    run = site.start("twice")
    stale = operator.form("yes", run)
    site.client.answer(run, True)
    site.settle()
    page = Page(operator.post("/do/yes", stale))
    assert (page.status, site.get(run).message) == (409, "Second?")
    assert operator.post("/do/yes", page.form("/do/yes")).status_code == 303
    site.settle()
    assert site.state(run) == "succeeded"


def test_a_run_is_held_released_and_canceled(site, operator):
    run = site.start("report", at="2027-01-05 08:00")
    on_run(operator, "hold", run)
    assert site.get(run).status == "held"
    on_run(operator, "release", run)
    assert site.get(run).status == "scheduled"
    on_run(operator, "cancel", run, {"reason": "not needed"})
    assert (site.get(run).status, audited(site)[2]) == ("canceled", "not needed")


def test_a_run_is_killed_and_then_removed(site, operator):
    run = site.start("report")
    on_run(operator, "kill", run)
    assert site.runner.stops == [(run, True)]
    site.end(run, 1)
    assert on_run(operator, "remove", run).headers["location"] == "/runs?done=remove"
    assert site.runs("report") == []


@pytest.mark.parametrize(("failed", "status"), [("", "succeeded"), ("on", "failed")])
def test_outside_work_is_finished(api, operator, failed, status):
    run, _ = api.callback_token()
    on_run(operator, "finish", run, {"failed": failed, "outputs": "rows = 12"})
    assert (api.site.get(run).status, api.site.get(run).outputs) == (status, {"rows": "12"})


def test_forcing_a_call_needs_a_reason_and_lets_its_chain_go_on(site, operator):
    chain = site.start("pair")
    site.end(call := site.running()["first"], 1)
    assert "Reason is needed" in operator.attempt("set-ok", call, {"reason": " "}).text
    on_run(operator, "set-ok", call, {"reason": "done by hand"})
    assert (site.get(call).forced, audited(site)[2]) == (True, "done by hand")
    site.drive()
    assert site.state(chain) == "succeeded"


@pytest.mark.parametrize(
    ("typed", "again"),
    [
        ({}, ["second"]),
        ({"failed": ""}, ["first", "second"]),
        ({"from_step": "first"}, ["first", "second"]),
    ],
)
def test_a_chain_is_rerun(site, operator, typed, again):
    chain = site.start("pair")
    site.drive(lambda run: run.job == "pair/second")
    answer = press(operator, "/", "rerun", chain, typed)
    assert answer.headers["location"] == f"/runs/{site.get(chain).rerun}?done=rerun"
    assert [run.job for run in site.drive()] == [f"pair/{step}" for step in again]


def test_a_schedule_is_paused_and_resumed_with_a_replay(api, site, operator):
    press(operator, "/schedules", "pause", "payroll", {"reason": "audit"})
    assert audited(site) == ("schedule.paused", "operator", "audit")
    site.jump_to("2027-01-04 22:30")
    operator = signed_in(api, "operator")
    press(operator, "/jobs/payroll", "resume", "payroll", {"replay": "on"})
    assert [run.status for run in site.runs("payroll")] == ["skipped", "running"]
    press(operator, "/schedules", "cancel-runs", "payroll")
    assert site.runner.stops == [(site.running()["payroll"], False)]


def test_a_schedule_is_added_edited_and_removed(site, operator):
    typed = {"name": "mine", "keys.when": "0 9 * * *\r\n0 17 * * *", "keys.params": "n=2"}
    press(operator, "/jobs/report", "add-schedule", "report", typed | {"keys.description": "Old"})
    before = site.client.get_schedule("mine").definition
    assert (before["when"], before["params"]) == (["0 9 * * *", "0 17 * * *"], {"n": "2"})
    edit = {"keys.timezone": "Asia/Tokyo", "keys.description": ""}
    press(operator, "/schedules", "edit-schedule", "mine", edit)
    del before["description"]
    assert site.client.get_schedule("mine").definition == before | {"timezone": "Asia/Tokyo"}
    press(operator, "/schedules", "remove-schedule", "mine")
    assert [each.name for each in site.client.schedules()] == ["gated", "payroll"]


def test_saving_an_untouched_form_changes_nothing(site, operator):
    params = {"entity": "NO", "rows": 3, "extra": {"b": None}, "text": "three\nshort\nlines"}
    site.client.add_schedule("typed", name="mine", when="0 9 * * *", params=params)
    site.client.add_blackout("weekly", starts="0 1 * * sun", lasts="4h", jobs=["re*"], then="defer")
    before = audited(site)
    for action, subject in (
        ("edit-schedule", "mine"),
        ("edit-schedule", "gated"),
        ("edit-blackout", "weekly"),
    ):
        operator.do(action, subject)
    assert audited(site) == before


def test_editing_one_parameter_leaves_the_others_as_they_are(site, operator):
    params = {"entity": "NO", "rows": 3, "blank": None, "text": "a=1\nb=2"}
    site.client.add_schedule("typed", name="mine", when="0 9 * * *", params=params)
    lines = operator.form("edit-schedule", "mine")["keys.params"]
    operator.do("edit-schedule", "mine", {"keys.params": lines.replace("=NO", "=DE")})
    assert site.client.get_schedule("mine").definition["params"] == params | {"entity": "DE"}


def test_a_signal_is_sent(site, operator):
    preview = Page(press(operator, "/", "signal", "", {"name": "files-in"}))
    assert site.running() == {}
    operator.post("/do/signal", preview.form("/do/signal"))
    site.settle()
    assert list(site.running()) == ["gated"]


def test_a_log_level_is_set(site, operator):
    assert operator.form("log-level", "report")["level"] == "info"
    press(operator, "/jobs/report", "log-level", "report", {"level": "error"})
    assert site.client.job_versions("report")[-1].definition["log_level"] == "error"
    assert operator.form("log-level", "report")["level"] == "error"


def test_a_blackout_is_added_gone_through_edited_and_removed(site, operator):
    window = {"keys.from": "2027-01-04 07:00", "keys.to": "2027-01-04 12:00"}
    press(operator, "/blackouts", "add-blackout", "", {"name": "freeze"} | window)
    urgent, patient = site.start("report"), site.start("report")
    assert operator.attempt("release", urgent).status_code == 400
    on_run(operator, "release", urgent, {"reason": "cannot wait"})
    assert (site.state(urgent), site.get(patient).reason) == ("running", "blackout")
    press(operator, "/blackouts", "edit-blackout", "freeze", {"keys.jobs": "report"})
    assert site.client.blackouts()[0].definition["jobs"] == ["report"]
    press(operator, "/blackouts", "remove-blackout", "freeze")
    assert site.state(patient) == "running"


@pytest.mark.parametrize("queue", ["default", "*"])
def test_a_queue_is_held_and_released(site, operator, queue):
    press(operator, "/locks", "hold-queue", queue)
    run = site.start("report")
    assert site.state(run) == "queued"
    press(operator, "/locks", "release-queue", queue)
    assert site.state(run) == "running"


def test_a_node_is_drained(site, operator):
    site.start("report")
    press(operator, "/nodes", "drain", site.client.nodes()[0].id)
    assert site.client.nodes()[0].state == "draining"


def test_a_variable_is_set_edited_and_removed(site, operator):
    press(operator, "/variables", "set-variable", "", {"name": "limit", "value": '"12"'})
    press(operator, "/variables", "set-variable", "limit")
    assert site.client.variables() == {"limit": "12"}
    assert operator.attempt("set-variable", "limit", {"value": "{"}).status_code == 400
    press(operator, "/variables", "remove-variable", "limit")
    assert site.client.variables() == {}


def test_a_user_is_added_edited_and_removed(api, admin):
    added = press(admin, "/users", "add-user", "", {"name": "bob", "role": "viewer"})
    assert Visitor(api, "").post(secret_of(added)).status_code == 303
    linked = press(admin, "/users", "sign-in-link", "bob")
    assert Visitor(api, "").post(secret_of(linked)).status_code == 303
    bob = signed_in(api, "bob")
    press(admin, "/users", "edit-user", "bob", {"role": "submitter", "jobs": "rep*"})
    assert bob.page("/jobs").buttons == {("submit", "report")}
    admin.do("edit-user", "bob", {"jobs": ""})
    assert len(bob.page("/jobs").buttons) == 5
    press(admin, "/users", "remove-user", "bob")
    assert bob.get("/jobs").status_code == 303


def test_editing_a_submitter_that_may_start_nothing_gives_it_no_job(api, admin):
    bob = signed_in(api, "bob", "submitter", jobs=[])
    admin.do("edit-user", "bob", {"signals": "files-*"})
    assert bob.page("/jobs").buttons == set()


def test_a_token_is_created_rotated_and_revoked(api, admin):
    typed = {"name": "ci", "role": "viewer", "expires_in": "90d"}
    token = secret_of(press(admin, "/users", "create-token", "", typed))
    token = secret_of(press(admin, "/users", "rotate-token", "ci"))
    assert token not in admin.get("/users").text + admin.get("/audit?all=1").text
    with rota.connect(api.url, token=token) as client:
        assert client.count() == 0
        press(admin, "/users", "revoke-token", "ci")
        with pytest.raises(rota.RotaError, match="revoked"):
            client.count()


def test_edit_speaks_of_a_file_only_where_there_is_one(site, operator):
    site.client.add_schedule("report", name="mine", when="0 9 * * *")
    site.client.add_blackout("own", from_="2027-03-01 00:00", to="2027-03-02 00:00")
    assert "entry in a file" in operator.page("/do/edit-schedule", subject="payroll").text
    assert "entry in a file" not in operator.page("/do/edit-schedule", subject="mine").text
    assert "entry in a file" not in operator.page("/do/edit-blackout", subject="own").text


def test_a_signals_preview_leads_to_the_runs_that_it_leaves_out(site, operator):
    site.define("jobs: {rates: {run: x, wait_for: {signal: fx}}}", "rates.yaml")
    runs = [site.client.submit("rates").id for _ in range(23)]
    site.settle()
    text = Page(operator.attempt("signal", typed={"name": "fx"})).text
    assert "and 3 more" in text
    assert all(f"rates #{run} " in text for run in runs)


def test_a_rotated_token_is_not_said_to_be_newly_created(site, admin):
    site.client.create_token("ci", "viewer")
    admin.do("rotate-token", "ci")
    text = admin.page("/users").text
    assert ("Secret issued" in text, "Created" in text) == (True, False)


def test_a_role_is_given_for_a_team_and_taken_away(site, admin):
    typed = {"holder": "group:claims ops", "role": "viewer", "team": "claims"}
    press(admin, "/users", "grant", "", typed)
    assert [str(each) for each in site.client.grants(team="claims")] == ["viewer of claims"]
    press(admin, "/users", "ungrant", "group:claims ops for claims")
    assert site.client.grants(team="claims") == []


def test_a_submission_becomes_a_request_that_another_approves_on_tonight(site, operator, admin):
    site.define("jobs: {pay: {run: x, approve: submit, params: {amount: int}}}", "pay.yaml")
    for amount in ("5", "6"):
        answer = operator.attempt("submit", "pay", {"params.amount": amount})
        assert "done=requested" in answer.headers["location"]
    assert ("approve", "1") not in operator.page("/").buttons
    assert "amount=5" in admin.page("/do/approve", subject=1).text
    press(admin, "/", "approve", 1)
    press(admin, "/approvals", "reject", 2, {"reason": "too much"})
    assert [(run.params, run.owner) for run in site.runs("pay")] == [({"amount": 5}, "operator")]
    assert "rejected by admin" in operator.page("/approvals").text


def test_a_note_is_left_on_a_runs_page_and_reaches_the_report(site, operator):
    site.end(run := site.start("report"), 1)
    press(operator, f"/runs/{run}", "note", "report@2027-01-04", {"text": "ask <b>treasury"})
    period = {"from": "2027-01-04", "to": "2027-01-04"}
    assert "ask <b>treasury" in operator.page(f"/runs/{run}").text
    assert "report" in operator.page("/report", **period).text
    assert "ask <b>treasury" in operator.get("/report.csv", **period).text
    page = operator.get("/report.html", **period)
    assert "ask &lt;b&gt;treasury" in page.text
    assert page.headers["content-disposition"].startswith("attachment")
