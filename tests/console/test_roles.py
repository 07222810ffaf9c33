"""Every route and action against every role. A new one fails here until it is given a row."""

import re

import pytest

from rota.web.console.actions import ACTIONS
from rota.web.console.pages import ROUTERS

from support.console import Visitor, signed_in

# Who gets in: submitter, viewer, operator, admin, nobody. Kept by hand, on purpose.
ROUTES = {
    "svoa-": """GET /sign-in, POST /sign-in, GET /sign-in/{code}, POST /sign-in/{code},
        GET /sso/start, GET /sso/callback, GET /sso/signed-out""",
    "svoa": """GET /, GET /pulse, GET /account, POST /account, GET /runs, GET /runs.csv,
        GET /runs/{ref}, GET /runs/{ref}/log, GET /runs/{ref}/log/stream, GET /jobs,
        GET /runs/{ref}/values, GET /runs/{ref}/artifacts, GET /runs/{ref}/artifact,
        GET /approvals, GET /search,
        GET /jobs/{name}, GET /schedules, GET /do/{name}, POST /do/{name}, POST /sign-out""",
    "soa": "GET /many, POST /many",
    "voa": """GET /plan, GET /blackouts, GET /locks, GET /nodes, GET /variables, GET /audit,
        GET /audit.csv, GET /deadlines, GET /variables/value, GET /report, GET /report.csv,
        GET /report.html, GET /day, GET /day/{day}/{name}, GET /map, GET /releases,
        GET /releases/{release}, GET /teams""",
    "a": "GET /users",
}
BUTTONS = {
    "soa": """submit hold release finish cancel kill rerun remove pause resume add-schedule
        edit-schedule cancel-runs remove-schedule signal reject""",
    "oa": """yes no set-ok log-level add-blackout edit-blackout remove-blackout hold-queue
        release-queue drain set-variable remove-variable approve note
        date-hold date-release date-start date-delay date-waive date-bypass date-skip backfill""",
    "a": """add-user edit-user sign-in-link remove-user create-token rotate-token revoke-token
        grant ungrant rollback set-team unset-team""",
}
ALLOWED = {each.strip(): who for who, all in ROUTES.items() for each in all.split(",")}
OFFERED = {each: who for who, all in BUTTONS.items() for each in all.split()}
ALLOWED |= {f"{verb} /do/{name}": who for name, who in OFFERED.items() for verb in ("GET", "POST")}
SERVED = [f"{verb} {r.path}" for each in ROUTERS for r in each.routes for verb in r.methods]
SERVED += [f"{verb} /do/{name}" for name in ACTIONS for verb in ("GET", "POST")]
SERVED.sort(key=lambda route: route == "POST /sign-out")
POSTS = [re.sub(r"{\w+}", "999", each[5:]) for each in SERVED if each.startswith("POST")]
ROLES = ("submitter", "viewer", "operator", "admin")


def test_every_route_and_action_has_a_row():
    assert sorted(SERVED) == sorted(ALLOWED)


@pytest.mark.parametrize("who", [*ROLES, "no cookie", "wrong cookie", "token"])
def test_each_route_and_action_lets_in_only_its_roles(api, who):
    strangers = {"no cookie": "", "wrong cookie": "0" * 64, "token": api.token("t", "admin")}
    rights = {"signals": ["*"]} if who == "submitter" else {}
    visitor = signed_in(api, who, **rights) if who in ROLES else Visitor(api, strangers[who])
    letter, csrf = (who[0], visitor.csrf) if who in ROLES else ("-", "")
    headers, found, expected = api.headers("t" * (who == "token")), {}, {}
    for route in SERVED:
        verb, path = re.sub(r"{\w+}", "999", route).split()
        fields = {"csrf": csrf, "subject": "999", "name": "a b"} if verb == "POST" else None
        if path == "/variables/value":
            path += "?name=999"  # a query that lacks it is refused before the role is looked at
        answer = visitor.request(verb, path, headers, data=fields)
        status, left = answer.status_code, "set-cookie" in answer.headers
        sent_away = answer.headers.get("location", "").startswith("/sign-in") and not left
        reached = status in (200, 303, 400, 404, 409) or (status, path[:8]) == (401, "/sign-in")
        found[route] = "to sign in" if sent_away else "in" if reached else status
        refused = "to sign in" if letter == "-" else 403
        expected[route] = "in" if letter in ALLOWED[route] else refused
    assert found == expected


@pytest.mark.parametrize("who", ROLES)
def test_a_role_is_shown_only_the_pages_and_buttons_that_it_may_use(api, who):
    visitor = signed_in(api, who)
    run = api.connect("t", "admin").submit("close").id
    api.site.settle()
    menu = {each for each in visitor.page("/runs").links if f"GET {each}" in ALLOWED}
    assert all(who[0] in ALLOWED[f"GET {each}"] for each in menu)
    assert ("/users" in menu, "/plan" in menu) == (who == "admin", who != "submitter")
    paths = (menu - {"/", "/runs.csv"}) | {"/jobs/report", *[f"/runs/{run}"] * (who != "submitter")}
    offered = {name for path in paths for name, _ in visitor.page(path).buttons}
    assert all(who[0] in OFFERED[name] for name in offered)
    assert ("submit" in offered) == (who != "viewer")
    assert ("yes" in offered) == ("signal" in offered) == (who in ("operator", "admin"))


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://elsewhere.example"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_no_form_is_taken_from_another_site(admin, headers):
    fields = {"csrf": admin.csrf}
    answers = {path: admin.post(path, fields, headers) for path in POSTS}
    assert {path: (a.status_code, "another site" in a.text) for path, a in answers.items()} == (
        dict.fromkeys(POSTS, (403, True))
    )


def test_no_form_is_taken_without_the_token_of_its_own_sign_in(api, admin):
    guarded = [path for path in POSTS if not path.startswith("/sign-in")]
    for fields in ({}, {"csrf": "é"}, {"csrf": signed_in(api, "admin").csrf}):
        found = {path: admin.post(path, fields).status_code for path in guarded}
        assert found == dict.fromkeys(guarded, 403)


def test_the_api_does_not_take_the_cookie(admin):
    assert admin.get("/api/v1/runs").status_code == 401


def test_a_submitter_sees_and_steers_only_its_own(api):
    bob, eve = (signed_in(api, name, "submitter", jobs=["report"]) for name in ("bob", "eve"))
    theirs, own = (int(each.do("submit", "report").headers["location"][6]) for each in (eve, bob))
    eve.do("add-schedule", "report", {"name": "of-eve", "keys.when": "0 9 * * *"})

    for path in ("/runs", "/runs?children=1", "/runs?q=rep", "/jobs/report"):
        links = bob.page(path).links
        assert (f"/runs/{own}" in links, f"/runs/{theirs}" in links) == (True, False)
    for path in ("/runs?owner=eve", f"/runs?q={theirs}"):
        assert "No run matches" in bob.page(path).text
    assert [line[0] for line in bob.get("/runs.csv").text.splitlines()[1:]] == [str(own)]
    assert "of-eve" not in bob.page("/schedules").text + bob.page("/jobs/report").text
    assert bob.page("/jobs").buttons == {("submit", "report")}
    assert "Definition" not in bob.page("/jobs/report").text
    for path in ("", "/log", "/log/stream"):
        assert bob.get(f"/runs/{theirs}{path}").status_code == 404
    assert bob.get("/jobs/payroll").status_code == 404
    subjects = dict.fromkeys(("cancel", "kill", "hold", "release", "rerun", "finish"), theirs)
    subjects |= dict.fromkeys(("pause", "edit-schedule", "remove-schedule"), "of-eve")
    for name, subject in subjects.items():
        assert bob.post(f"/do/{name}", {"csrf": bob.csrf, "subject": subject}).status_code == 404
    assert api.site.state(theirs) == "running"
