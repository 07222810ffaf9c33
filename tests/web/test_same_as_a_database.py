"""The client and the command line do through a server just what they do on a database."""

import base64
import datetime as dt
import queue
import re
from collections.abc import Iterator
from contextlib import closing

import pytest
from click.testing import CliRunner
from jsonschema import Draft202012Validator

import rota
from rota.cli.main import rota as commands
from rota.client import Client
from rota.errors import (
    ApprovalNeededError,
    ChangedError,
    DatabaseError,
    DefinitionError,
    InvalidError,
    NotFoundError,
    RotaError,
    SignInError,
    StateError,
)
from rota.model.attempts import Request
from rota.model.views import Issued
from rota.operations.session import Session

from support.api import JOBS, say
from support.virtual import VirtualSite

DAY = dt.date(2027, 1, 4)
AWKWARD = 'é "<b>" %2F + & \n'


class Diary:
    """Stands for a client, and writes down what each call gave or raised."""

    def __init__(self, client):
        self.client, self.entries = client, []

    def __getattr__(self, name):
        def call(*args, raises=None, **keys):
            try:
                found = getattr(self.client, name)(*args, **keys)
                found = list(found) if isinstance(found, Iterator) else found
            except (RotaError, TimeoutError) as error:
                assert type(error) is raises, (name, args, error)
                self.entries.append((name, raises, str(error), getattr(error, "problems", None)))
                return None
            assert raises is None, (name, args, found)
            self.entries.append((name, found.name if isinstance(found, Issued) else found))
            return found

        return call


def definitions(do, site):
    more, bad = site.folder / "more.yaml", site.folder / "bad.yaml"
    more.write_text('jobs: {extra: {run: x, schedule: {when: "0 9 * * *"}}}')
    bad.write_text("jobs: {broken: {rnu: x}}")
    do.check(more)
    do.check(bad, raises=DefinitionError)
    do.plan(DAY, "2027-01-06", more)
    do.compare(DAY, DAY, more)
    do.apply(more, dry_run=True)
    do.apply(more, take_over=True)
    do.plan(DAY, DAY, job="payrol", raises=NotFoundError)
    do.rehearse(DAY, DAY, fail="payroll", slow={"extra": "1h"})
    old = site.folder / "old.csv"
    old.write_text(f"job,started\nextra,{DAY} 09:00\nreport,{DAY} 10:00")
    do.rehearse_against(old, DAY, DAY, more, timezone="Europe/Paris")
    do.rehearse_against(bad, DAY, DAY, raises=InvalidError)
    do.set_log_level("report", "debug")
    do.jobs()
    do.job_versions("report")
    do.job_versions("re/port %41", raises=NotFoundError)


def releases(do, site):
    site.write("checkout/_rota.yaml", "source: finance")
    site.write("checkout/jobs.yaml", "jobs: {post: {run: x, tags: sox}}")
    for version in ("one", "two"):
        site.write("checkout/é.sh", version)
        do.deploy(site.folder / "checkout", label=version, dry_run=True)
        do.deploy(site.folder / "checkout", label=version, reason=AWKWARD)
    do.check(site.folder / "checkout")
    do.check(site.folder / "checkout", env="prod", raises=DefinitionError)
    do.trace("post", site.folder / "checkout")
    do.rollback("finance")
    do.rollback("finance", to="three", raises=NotFoundError)
    do.releases("finance")
    do.jobs(tag="sox")


def runs(do, site):
    do.submit("report", {"n": 2}, DAY, key=AWKWARD.strip())
    do.submit("report", {"n": 3}, DAY, key=AWKWARD.strip(), raises=InvalidError)
    do.submit("reprot", raises=NotFoundError)
    do.submit("report", {"n": "many"}, raises=InvalidError)
    good, bad = 1, do.submit_many("report", [{}, {"n": 5}], "2027-01-05")[0].id
    later = do.submit("report", at=dt.datetime(2027, 2, 1, tzinfo=dt.UTC))
    do.hold(later, AWKWARD)
    do.release(later)
    do.cancel(later)
    do.cancel(later, raises=StateError)
    site.settle()
    say(site, good, 0, b"one\n\xff\xfe\xfb\n")
    say(site, good, 8, b"two\n", "err")
    chunk = ["a/é +.bin", 0, 3, site.now, base64.b64encode(b"\xff\xfe\xfb").decode()]
    site.runner.reports.append(Request(good, 1, 1, "artifacts", [[chunk]]))
    site.settle()
    do.artifacts(good)
    assert do.artifact(good, "a/é +.bin") == [b"\xff\xfe\xfb"]
    do.wait(good, 0, raises=TimeoutError)
    do.kill(3, "stuck")
    site.end(good, outputs={"total": "7"})
    site.end(bad, 3)
    do.wait("report@2027-01-04")
    first, _ = do.logs(good, follow=True)
    do.logs(good, after=first)
    do.logs(good, tail=1, stream="out")
    do.why(bad)
    do.why("payroll", DAY)
    do.repair_outlook(bad)
    do.actions(bad)
    do.set_ok(bad, " ", raises=InvalidError)
    do.set_ok(bad, "checked", outputs={"day": DAY})
    do.rerun(good, "again", latest=True)
    chain = do.submit("close")
    site.settle()
    do.status()
    do.deadlines()
    do.answer(chain, True, "go")
    site.settle()
    do.tree(chain)
    do.get("close/load@2027-01-04")
    do.why("close/load", DAY)
    do.get("nonsense", raises=InvalidError)
    do.get(999, raises=NotFoundError)
    do.finish(chain, ok=False, return_code=4, outputs={}, raises=StateError)
    do.history(good, at_log_level=True)
    for search in (
        {"status": "succeeded,canceled"},
        {"status": ["running"], "top": True},
        {"ids": []},
        {"ids": [1, 2], "return_code": 0},
        {"date": DAY, "job": "report", "owner": "ann"},
        {"since": dt.datetime.fromisoformat("2027-01-04T09:00+01:00"), "until": "2027-01-09"},
    ):
        do.runs(limit=3, **search)
        do.count(**search)
    do.count(status="faild", raises=InvalidError)
    do.remove(good, 999, reason="old")
    do.remove_matching(ids=[], raises=InvalidError)
    do.remove_matching(status="canceled")


def dates(do, site):
    file = site.folder / "dates.yaml"
    file.write_text(
        "jobs: {a: {run: x, schedule: 0 22 * * 1-5}, é: {run: x, after: [a], deadline: '06:00'}}"
    )
    do.apply(file)
    do.day(DAY)
    do.impact("a@2027-01-04")
    do.impact("a", raises=InvalidError)
    do.skip("a@2027-01-04", AWKWARD, dry_run=True)
    do.skip("a@2027-01-09", "no", raises=InvalidError)
    do.hold("a@2027-01-04", dry_run=True)
    do.hold("é@4 Jan 2027")
    do.release("é@2027-01-04")
    do.delay("a@2027-01-05", until=dt.datetime(2027, 1, 6, 1, tzinfo=dt.UTC))
    do.delay("a@2027-01-06", by="2h")
    do.bypass("é@2027-01-05", "by hand", outputs={"rows": 3})
    do.waive("é@2027-01-06", "a", "not needed")
    do.start("a@2027-01-04")
    do.start("a@2027-01-04", raises=StateError)
    do.backfill("a", "2026-12-28", dt.date(2026, 12, 30), parallel=2)
    do.act_on_matching("cancel", "enough", job="a", dry_run=True)
    do.act_on_matching("cancel", "enough", job="a")
    do.rerun("a@2027-01-04", cascade=True, dry_run=True)
    conditional = Diary(do.client.if_match(do.etag("date", "a@2027-01-07")))
    conditional.hold("a@2027-01-07")
    conditional.skip("a@2027-01-07", "stale", raises=ChangedError)
    do.entries.append(("if_match", conditional.entries))


def schedules(do, site):
    do.add_schedule("report", name="é#1", when="0 9 * * *", params={"n": 4}, description=AWKWARD)
    do.add_schedule("report", name="b", when="whenever", raises=InvalidError)
    do.change_schedule("é#1", description=None, end=dt.datetime(2028, 1, 1))
    do.change_filters("é#1", add=[{"from": "2027-03-01", "to": "2027-03-02"}])
    do.pause("é#1", "why not")
    do.pause("é#1", raises=StateError)
    do.schedules(state="paused")
    do.resume("é#1", replay=True)
    do.get_schedule("é#1")
    do.preview_signal("files-in", DAY, to=["gated"])
    do.signal("files-in", DAY, to=["gated"], reason="by hand")
    do.cancel_runs_of("gated")
    do.remove_schedule("é#1")
    do.add_blackout("freeze", from_="2027-05-01", to="2027-05-02")
    do.change_blackout("freeze", lasts="1h")
    do.blackouts()
    do.remove_blackout("freeze")
    do.remove_blackout("freeze", raises=NotFoundError)


def the_site(do, site):
    do.set_variable("rate", {"a": [1.5, None, AWKWARD]})
    do.set_variable("nothing", None)
    do.add_variable("rate", 2, raises=StateError)
    conditional = Diary(do.client.if_match(do.etag("variable", "nothing")))
    conditional.set_variable("nothing", 1)
    conditional.set_variable("nothing", 2, raises=ChangedError)
    do.entries.append(("if_match", conditional.entries))
    do.variables()
    do.remove_variable("rate")
    do.hold_queue("*", "stop")
    do.queues()
    do.release_queue("*")
    do.locks()
    do.drain(do.nodes(gone=True)[0].id)
    do.create_token("feed", "submitter", jobs=["rep*"], signals=["files-*"], expires_in="1d")
    do.create_token("feed", "viewer", raises=StateError)
    do.rotate_token("feed", expires_in="2d")
    do.tokens()
    do.revoke_token("feed")
    do.add_user("bo@example.org", "viewer")
    do.change_user("bo@example.org", role="submitter", jobs=["a"])
    do.change_user("bo@example.org", password="short", raises=InvalidError)
    do.sign_in_link("bo@example.org")
    do.users()
    do.remove_user("bo@example.org")
    first = do.events(types="user.*,token.*")[0]
    do.events(types=["nonsense"], raises=InvalidError)
    do.events(3, audit=True, actor="pat")
    heard = queue.Queue()
    do.client.listen(heard.put, first.type, after=0)
    do.entries.append(("listen", heard.get(timeout=30)))


def teams(do, site):
    do.apply(site.write("pay.yaml", "jobs: {pay: {team: finance, run: x, approve: submit}}"))
    do.set_team("finance", queues=["finance"], user="nobody", secrets=["FIN_*"], reason=AWKWARD)
    do.teams()
    do.variable_teams()
    do.unset_team("finance")
    do.grant("group:é ops", "operator", team="finance", reason=AWKWARD)
    do.grants(team="finance")
    do.ungrant("group:é ops", team="finance")
    do.submit("pay", raises=ApprovalNeededError)
    do.approvals()
    do.get_approval(1)
    do.approve(2, raises=NotFoundError)
    do.reject(1, AWKWARD)
    do.note("report@2027-01-04", AWKWARD)
    do.report(DAY, "2027-01-09")
    do.report_pages(DAY, DAY, team="finance")


def hold_to_the_document(client, document):
    """These answers are fuller than any that a fuzzer gets, so each is checked too."""

    def check(answer):
        method, path = answer.request.method.lower(), answer.url.raw_path.decode().split("?")[0]
        responses = next(
            methods[method]["responses"]
            for pattern, methods in document["paths"].items()
            if method in methods and re.fullmatch(re.sub(r"{\w+}", "[^/]+", pattern), path)
        )
        promised = responses[str(answer.status_code) if answer.is_success else "4XX"]
        assert bool(answer.read()) == ("content" in promised)
        if answer.content:
            schema = promised["content"]["application/json"]["schema"]
            schema = schema | {"components": document["components"]}
            Draft202012Validator(schema).validate(answer.json())

    client._session._http.event_hooks["response"].append(check)


def test_every_method_gives_the_same_results_and_errors(api, tmp_path):
    twin = VirtualSite(str(tmp_path / "twin.db"), tmp_path)
    twin.define(JOBS)
    twin.client.create_token("pat", "admin")
    local, remote = Diary(Client(Session(twin.database, "pat"))), Diary(api.connect("pat", "admin"))
    hold_to_the_document(remote.client, api.app.openapi())
    with closing(local.client):
        for part in (definitions, releases, runs, dates, schedules, the_site, teams):
            part(local, twin)
            part(remote, api.site)
    for expected, found in zip(local.entries, remote.entries, strict=True):
        assert found == expected
    methods = {name for name in dir(Client) if not name.startswith("_")} - {"close"}
    assert {entry[0] for entry in remote.entries} == methods


def command(line, database, token=None):
    done = CliRunner().invoke(
        commands, line.split(), env={"ROTA_DB": database, "ROTA_TOKEN": token}
    )
    return done.stdout, repr(done.exception)


def test_commands_print_the_same(api):
    token, file = api.token("admin"), str(api.site.folder / "rota.db")
    assert '"owner": "admin"' in command("submit report -p n=3 --json", api.url, token)[0]
    api.site.settle()
    say(api.site, 1, 0, "héllo\n".encode())
    api.site.end(1, 2)
    for line, expected in {
        "show 1": "failed",
        "wait report@2027-01-04 --json": '"return_code": 2',
        "runs --status failed,killed --json": '"id": 1',
        "logs 1": "héllo",
        "why 1": "failed",
        "jobs --json": "payroll",
        "schedules": "gated",
        "plan --from 2027-02-01 --to 2027-02-03": "payroll",
        "events --json": "run.finished",
        "token list": "admin",
        "show 99": "NotFoundError",
        "cancel 1": "StateError",
        "pause payrol": "Did you mean",
    }.items():
        assert (found := command(line, api.url, token)) == command(line, file)
        assert expected in "".join(found), line


@pytest.mark.parametrize("line", ["db status", "db backup copy.db", "run jobs.yaml report"])
def test_a_command_that_needs_the_database_says_so(api, line, monkeypatch):
    monkeypatch.chdir(api.site.folder)
    assert "needs the database itself" in command(line, api.url, api.token("admin"))[1]


def test_a_missing_token_and_a_wrong_address_are_named(api, monkeypatch):
    monkeypatch.delenv("ROTA_TOKEN", raising=False)
    with pytest.raises(SignInError, match="ROTA_TOKEN"):
        rota.connect(api.url)
    with rota.connect(api.url, token="wrong") as client, pytest.raises(SignInError, match="wrong"):
        client.jobs()
    with rota.connect(api.url + "/", token=api.token("viewer") + "\n") as client:
        assert client.count() == 0
        api.site.database.read = lambda: (_ for _ in ()).throw(DatabaseError("/secret/path"))
        with pytest.raises(DatabaseError, match=r"^the server cannot use its database$"):
            client.count()
