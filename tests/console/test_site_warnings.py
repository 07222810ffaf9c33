"""What the forms for accounts, teams and blackouts say, beyond doing what they are asked."""

from support.console import Page, press, signed_in

WINDOW = {"keys.from": "2027-01-05 00:00", "keys.to": "2027-01-06 00:00"}


def test_an_expired_token_is_marked(api, admin):
    api.site.client.create_token("ci", "viewer", expires_in="1h")
    assert "expired" not in admin.page("/users").text
    api.site.jump(3600)
    assert "expired" in admin.page("/users").text


def test_removing_a_user_or_a_token_names_its_schedules(api, admin):
    name, keys = "jo+ops@example.org", {"name": "of-jo", "keys.when": "0 9 * * *"}
    admin.do("add-user", typed={"name": name, "role": "operator"})
    signed_in(api, name).do("add-schedule", "report", keys)
    api.connect("ci", "operator").add_schedule("report", name="of-ci", when="0 9 * * *")
    assert f"schedules of {name} stay: of-jo." in admin.page("/do/remove-user", subject=name).text
    assert "schedules of ci stay: of-ci." in admin.page("/do/revoke-token", subject="ci").text
    assert "stay:" not in admin.page("/do/remove-user", subject="admin").text


def test_a_blackout_warns_of_the_schedules_that_it_keeps_from_ever_running(each_api):
    site, operator = each_api.site, signed_in(each_api, "operator")
    site.client.add_schedule("report", name="once", when="at 2027-01-05 09:00")
    site.client.add_schedule("report", name="counted", when="0 7 * * *", count=1)
    site.client.add_schedule("report", name="daily", when="0 7 * * *")
    told = Page(operator.do("add-blackout", typed={"name": "freeze", **WINDOW})).text
    assert "only firing that is left of the schedule once, at Tue 2027-01-05 09:00" in told
    assert "schedule counted" in told and "daily" not in told
    assert site.client.change_blackout("freeze", then="defer").warnings == []
    assert site.client.change_blackout("freeze", then="skip", jobs=["close"]).warnings == []
    applied = site.define("blackouts: {filed: {from: 2027-01-05, lasts: 1d}}", "more.yaml")
    assert any("schedule once" in each for each in applied.warnings)


def test_a_team_is_confined_edited_and_freed(api, admin):
    def stored():
        return [(each.user, each.queues, each.secrets) for each in api.site.client.teams()]

    new = {"name": "finance", "user": "nobody", "queues": "a\nb", "secrets": "FIN_*"}
    press(admin, "/teams", "set-team", typed=new)
    assert admin.attempt("set-team", typed=new | {"queues": "c"}).status_code == 409
    assert stored() == [("nobody", ["a", "b"], ["FIN_*"])]

    outdated = admin.form("set-team", "finance")
    admin.do("set-team", "finance", {"secrets": ""})
    assert admin.post("/do/set-team", outdated).status_code == 409
    assert stored() == [("nobody", ["a", "b"], [])]

    assert signed_in(api, "operator").page("/teams").buttons == set()
    press(admin, "/teams", "unset-team", "finance")
    assert stored() == []
