"""Every form that has a subject is refused once that has changed, and does nothing."""

import pytest

from rota.web.console.actions import ACTIONS

from support.console import Page
from support.releases import SECOND, deploy, two_releases

# They make something new, and their operations refuse a name that is taken.
NEW = {"add-schedule", "add-blackout", "add-user", "create-token", "grant", "note"}
# A request never changes, and a grant is named whole.
FIXED = {"approve", "reject", "ungrant"}
WINDOW = {"from_": "2027-03-01 00:00", "to": "2027-03-02 00:00"}


def of_a_run(site):
    run = site.start("close")
    return run, lambda: site.client.hold(run)


def of_a_job(site):
    return "report", lambda: site.client.set_log_level("report", "debug")


def of_a_schedule(site):
    return "payroll", lambda: site.client.change_schedule("payroll", when="0 23 * * *")


def of_its_runs(site):
    return "gated", lambda: site.client.signal("files-in")


def of_a_blackout(site):
    site.client.add_blackout("freeze", **WINDOW)
    return "freeze", lambda: site.client.change_blackout("freeze", then="defer")


def of_a_queue(site):
    return "default", lambda: site.client.hold_queue("*")


def of_a_node(site):
    site.add_node(), site.add_node()
    first, second = site.client.nodes()
    return first.id, lambda: site.client.drain(second.id)


def of_a_variable(site):
    site.client.set_variable("limit", 1)
    return "limit", lambda: site.client.set_variable("limit", 2)


def of_a_user(site):
    site.client.add_user("bob", "viewer")
    return "bob", lambda: site.client.change_user("bob", role="admin")


def of_a_token(site):
    site.client.create_token("ci", "viewer")
    return "ci", lambda: site.client.rotate_token("ci")


def of_a_date(site):
    site.define("jobs: {late: {run: x, after: [payroll]}}", "late.yaml")
    return "late@2027-01-04", lambda: site.client.hold("late@2027-01-04")


def of_a_source(site):
    first, _ = two_releases(site)
    return f"finance to {first}", lambda: deploy(site, SECOND, "third")


def of_a_team(site):
    site.client.set_team("finance", queues=["a"], user="nobody")
    return "finance", lambda: site.client.set_team("finance", queues=["b"])


CHANGES = {
    "source": of_a_source,
    "team": of_a_team,
    "date": of_a_date,
    "run": of_a_run,
    "job": of_a_job,
    "schedule": of_a_schedule,
    "schedule-runs": of_its_runs,
    "blackout": of_a_blackout,
    "queue": of_a_queue,
    "node": of_a_node,
    "variable": of_a_variable,
    "user": of_a_user,
    "token": of_a_token,
}


@pytest.mark.parametrize("name", sorted(set(ACTIONS) - NEW - FIXED - {"signal"}))
def test_a_form_is_refused_after_a_colleague_has_changed_its_subject(api, admin, name):
    subject, change = CHANGES[ACTIONS[name].about("any").kind](api.site)
    stale = admin.form(name, subject)
    change()
    before = list(api.site.client.events())
    page = Page(admin.post(f"/do/{name}", stale | {"reason": "why not"}))
    assert (page.status, "has changed meanwhile: " in page.text) == (409, True)
    assert list(api.site.client.events()) == before


def test_a_slip_in_a_form_does_not_bind_it_to_a_later_state(api, operator):
    api.site.client.set_variable("limit", 1)
    again = Page(operator.attempt("set-variable", "limit", {"value": "{"})).form("/do/set-variable")
    api.site.client.set_variable("limit", 2)
    assert operator.post("/do/set-variable", again | {"value": "3"}).status_code == 409


def test_a_field_that_both_changed_shows_the_other_value_and_what_was_typed(api, operator):
    api.site.client.set_variable("limit", 1)
    stale = operator.form("set-variable", "limit")
    api.site.client.set_variable("limit", 2)
    page = Page(operator.post("/do/set-variable", stale | {"value": "3"}))
    assert (page.form("/do/set-variable")["value"], "You had typed: 3" in page.text) == ("2", True)


def test_a_rerun_is_refused_after_a_colleague_submitted_the_same_work(api, operator):
    api.site.end(run := api.site.start("report"), 1)
    stale = operator.form("rerun", run)
    other = api.site.start("report")
    assert f"submitted as run {other}" in operator.post("/do/rerun", stale).text
    assert f"submitted as run {other}" in operator.page("/do/rerun", subject=run).text


def test_a_form_whose_subject_was_removed_makes_nothing(api, operator):
    api.site.client.set_variable("limit", 1)
    stale = operator.form("set-variable", "limit")
    api.site.client.remove_variable("limit")
    assert "it does not exist" in operator.post("/do/set-variable", stale).text
    assert api.site.client.variables() == {}


def test_the_forms_of_what_cannot_be_read_still_work(api, operator):
    chain = api.site.start("close")
    api.site.client.answer(chain, False)
    with api.site.database.write() as tx:
        tx.execute("UPDATE definitions SET spec = '{' WHERE name IN ('close', 'payroll')")
    assert "its definition cannot be read" in operator.page("/do/set-ok", subject=chain).text
    assert operator.attempt("set-ok", chain, {"reason": "by hand"}).status_code == 303
    assert operator.attempt("remove-schedule", "payroll").status_code == 303


def test_an_edit_does_not_pause_a_schedule_that_was_resumed(api, operator):
    api.site.client.add_schedule("report", name="mine", when="0 9 * * *", paused=True)
    api.site.client.resume("mine")
    operator.do("edit-schedule", "mine", {"keys.when": "0 10 * * *"})
    assert api.site.client.get_schedule("mine").state == "active"
