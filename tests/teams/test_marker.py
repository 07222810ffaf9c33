"""Every route and page, for every role in one team, with another team's things named.

The requests are made from the route table, so a new route is tried without being listed here.
"""

import re
from dataclasses import MISSING
from itertools import product

import pytest

from rota.model.views import plain
from rota.rest.routes import ROUTES
from rota.web.console.actions import ACTIONS
from rota.web.console.pages import ROUTERS

from support.console import signed_in
from support.files import on_sqlite
from support.two_teams import DAY, MARKER, live_through_a_morning

ROLES = ["submitter", "viewer", "operator", "deployer"]
SLIP = MARKER[:-1]  # A name with this in it would be answered with "Did you mean".


def both(*endings):
    return [f"{start}-{ending}" for ending in endings for start in (MARKER, SLIP)]


JOBS = ["ledger", "books", "lapsed", "broke", "pay", "above", "below", *both("night", "pay")]
SCHEDULES = ["ledger", "below", *both("night")]
NAMES = [*both("night", "freeze", "variable", "queue", "signal", "user"), "rates", "patch", "limit"]
KEYS = [
    {"when": "0 9 * * *"},
    {"from": "2027-01-04", "lasts": "9d", "jobs": ["*"]},
    *({"when": "0 9 * * *", "calendar": each} for each in both("calendar")[1:]),
    *({"trigger": f"{each}:succeeded"} for each in both("night")),
    *(
        {"from": "2027-01-04", "lasts": "9d", "jobs": [each]}
        for each in (f"{SLIP}*", f"{SLIP}-night")
    ),
    {"from": "2027-01-04", "lasts": "9d", "team": "claims"},
    {"job": f"{MARKER}-night"},
]
# What to try for each field, by its name. A field that is optional is also left out.
VALUES = {
    "job": JOBS,
    "schedule": SCHEDULES,
    "name": NAMES,
    "blackout": ["freeze", "patch", *both("freeze")],
    "variable": ["limit", *both("variable")],
    "rename": both("variable"),
    "queue": ["default", *both("queue")],
    "source": both("source"),
    "sources": [[each] for each in both("source")],
    "user": both("user"),
    "owner": ["ann"],
    "team": ["claims", "claim"],
    "tag": ["daily", *both("tag")],
    "kind": ["job", "schedule", "schedule-runs", "blackout", "variable", "queue", "signal", "user"],
    "request": [1, 2],
    "definition": KEYS,
    "action": ["hold", "rerun", "set_ok", "cancel"],
    "status": ["failed,waiting,queued"],
    "condition": ["above", "called-off", "x"],
    "after": [0],
    **{flag: [True] for flag in ("dry_run", "cascade", "all", "retired", "to_repair", "asking")},
}
USUAL = {"date": DAY, "from": "2027-01-01", "to": "2027-01-09", "reason": "why", "by": "1h"}
USUAL |= {"value": 1, "yes": True, "level": "off", "lines": 5, "attempt": 1, "node": 1}
USUAL |= {"params": [{}], "file": "a", "text": "a", "digests": [], "data": [], "offered": []}
# A request that ends or removes something comes after those that would show it.
LAST = ("cancel", "kill", "skip", "remove", "reject", "act-on-matching", "bypass")


def requests_for(route, runs):
    """Every mixture of its required fields, and each optional field with every one of those."""
    values = VALUES | {"run": runs, "runs": [runs], "ids": [runs], "parent": runs}
    required = [f.name for f in route.fields if f.default is MISSING]
    optional = [f.name for f in route.fields if f.default is not MISSING and f.name in values]
    usual = {name: USUAL[name] for name in ("reason", "by") if name in _names(route)}
    if route.method == "POST" and "name" in values:
        # What is made under a name that has the marker would rightly be shown from then on.
        kind = route.path.strip("/").removesuffix("s")
        its = {"schedule": "night", "blackout": "freeze"}.get(kind, kind)
        values["name"] = [each for each in NAMES if MARKER not in each or each.endswith(its)]
    for chosen in product(*(values.get(name) or [USUAL.get(name, "x")] for name in required)):
        given = usual | dict(zip(required, chosen, strict=True))
        for name in optional:
            yield from (given | {name: each} for each in values[name])
        yield given


def _names(route):
    return [each.name for each in route.fields]


def call(api, route, given):
    places = {each.name: route.place(each) for each in route.fields}
    query, body = ({k: v for k, v in given.items() if places[k] == p} for p in ("query", "body"))
    request = f"{route.method} {route.path.format_map(given)}"
    return api.call(request, body or None, "own", params=query)


def leak_in(answer, sent):
    """A refusal, or a request for approval, may repeat a name that was sent."""
    text = f"{answer.headers} {answer.text}"
    for name in sorted(set(re.findall(rf"{MARKER}[\w-]*", str(sent))), key=len, reverse=True):
        text = text.replace(name, "") if answer.status_code >= 202 else text
    return re.findall(rf".{{0,80}}{MARKER}.{{0,40}}", text)[:1]


def the_other_team(site):
    admin = site.client
    found = [admin.schedules(team="claims"), admin.jobs(team="claims"), admin.get_approval(1)]
    # Those below the first team's jobs rightly follow what it does to these.
    own = (run for run in admin.runs(team="claims") if run.job not in ("below", f"{MARKER}-far"))
    found += [[(run.id, run.status) for run in own]]
    found += [[each.orders for each in admin.day(DAY, team="claims") if each.orders]]
    found += [[each for each in admin.blackouts() if MARKER in each.name or each.name == "patch"]]
    return plain([*found, admin.variables(team="claims"), admin.events(team="claims", actor="own")])


@pytest.mark.parametrize(
    ("url", "role"), [*product(["sqlite"], ROLES), ("postgres", "viewer")], indirect=["url"]
)
def test_no_route_tells_of_or_acts_on_the_other_team(api, role):
    ours, theirs = live_through_a_morning(api.site)
    api.token("own", role, team="finance", signals=["*"] if role == "submitter" else None)
    *before, _ = the_other_team(api.site)
    runs = [
        *ours[:6],
        *theirs,
        *(f"{job}@{DAY}" for job in (f"{MARKER}-night", f"{MARKER}-holder")),
    ]
    leaks, answered = [], set()
    for route in sorted(
        ROUTES, key=lambda r: (r.method != "GET", r.method == "DELETE", r.path.endswith(LAST))
    ):
        for given in requests_for(route, runs):
            answer = call(api, route, given)
            assert answer.status_code < 500, (route.path, given)
            if role not in route.operation.roles or route.operation.for_site:
                assert answer.status_code in (403, 422), (route.path, given)
                leaks += leak_in(answer, given)
                break
            answered |= {route.target} if answer.is_success else set()
            leaks += [(route.method, route.path, given, e) for e in leak_in(answer, given)]
    leaks += leak_in(api.http.get("/metrics", headers=api.headers("own")), "")
    assert leaks == []
    *after, done_to_them = the_other_team(api.site)
    assert list(done_to_them) == [] and after[0] == before[0] and after[2:] == before[2:]
    assert len(answered) > {"submitter": 25, "viewer": 30, "operator": 60, "deployer": 30}[role]


@on_sqlite
def test_an_admin_is_shown_the_marker_so_it_is_there_to_be_found(api):
    _, theirs = live_through_a_morning(api.site)
    api.token("own", "admin")
    showing = {
        route.path
        for route in ROUTES
        if route.method == "GET"
        if any(leak_in(call(api, route, each), each) for each in requests_for(route, theirs))
    }
    assert len(showing) > 30 and MARKER in api.http.get("/metrics", headers=api.headers("own")).text


@pytest.mark.parametrize("role", ROLES)
@on_sqlite
def test_no_stream_tells_of_the_other_team(api, role):
    _, theirs = live_through_a_morning(api.site)
    own = api.connect("own", role, team="finance")
    last = api.site.start("broke") if role in ("viewer", "deployer") else own.submit("broke").id
    with api.follow("/events/stream?after=0", "own") as answer:
        for line in answer.iter_lines():
            assert MARKER not in line
            if f'"run": {last},' in line:
                break
    for run in theirs:
        with api.follow(f"/runs/{run}/logs/stream", "own") as answer:
            assert answer.status_code == 404


@pytest.mark.parametrize("role", ROLES)
@on_sqlite
def test_no_page_form_or_export_tells_of_the_other_team(api, role):
    ours, theirs = live_through_a_morning(api.site)
    visitor = signed_in(api, "own", role, team="finance")
    fillings = {"ref": [*ours, *theirs], "name": JOBS}
    fillings["release"] = [each.id for each in api.site.client.releases()]
    queries = [{}, {"q": SLIP}, {"all": 1}, {"children": 1}, {"why": DAY}, {"date": DAY}]
    queries += [{"job": each} for each in both("night")] + [{"from": DAY, "to": DAY}]
    queries += [{"name": each} for each in both("variable")]
    asked = [
        (route.path.format_map(dict.fromkeys(route.param_convertors, DAY) | {key: value}), query)
        for router in ROUTERS
        for route in router.routes
        if "GET" in route.methods and not re.search("stream|sign-in|sso|/do/|pulse", route.path)
        for key in [next(reversed(route.param_convertors), "")]
        for value in fillings.get(key, [""])
        for query in (queries if key != "ref" and "day" not in route.param_convertors else [{}])
    ]
    subjects = [ours[0], theirs[0], 1, *JOBS[:1], *NAMES]
    asked += [(f"/do/{name}", {"subject": each}) for name in ACTIONS for each in subjects]
    dates = [f"{job}@{DAY}" for job in ("ledger", "books", "lapsed", "above", f"{MARKER}-night")]
    asked += [(f"/do/{a}", {"subject": d}) for a in ACTIONS if a.startswith("date-") for d in dates]
    asked += [(path, {"job": "books", "view": "timeline"}) for path in ("/day", "/map")]
    leaks, shown = [], 0
    for path, query in asked:
        answer = visitor.get(path, **query)
        assert answer.status_code < 500, (path, query)
        shown += answer.status_code == 200
        text = answer.text
        for name in re.findall(rf"{MARKER}[\w-]*", f"{path} {query}"):
            text = text.replace(name, "")
        leaks += [(path, query, e) for e in re.findall(rf".{{0,80}}{MARKER}.{{0,40}}", text)[:1]]
    assert leaks == [] and shown > 100
