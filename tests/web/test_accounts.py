"""Names that are given again, tokens that are rotated, and the last admin."""

from datetime import timedelta

import pytest

import rota
from rota.errors import InvalidError, NotFoundError, SignInError, StateError, ThrottledError
from rota.operations.accounts import authentication, manage
from rota.operations.session import Session

PASSWORD = "a long pass phrase"
JOBS = "jobs: {pay: {run: x}}"


def as_token(site, issued):
    return rota.Client(authentication.by_token(Session(site.database), issued.secret))


def by_link(site, name):
    code = site.client.sign_in_link(name).secret.rpartition("/")[2]
    return authentication.with_link(Session(site.database), code, "")


def as_user(site, name):
    return rota.Client(authentication.by_cookie(Session(site.database), by_link(site, name)))


def test_a_name_that_is_given_again_inherits_nothing(site):
    site.define(JOBS)
    runs = []
    for number, actor in enumerate(("ci", "ci (2)", "ci (3)")):
        if is_user := number == 1:
            site.client.add_user("ci", "submitter")
            holder = as_user(site, "ci")
        else:
            holder = as_token(site, site.client.create_token("ci", "submitter"))
        assert (list(holder.runs()), holder.schedules(), list(holder.events())) == ([], [], [])
        for run in runs:
            with pytest.raises(NotFoundError):
                holder.get(run)
        made = holder.submit("pay", key="the same key")
        assert (made.id in runs, made.owner) == (False, actor)
        assert [run.id for run in holder.runs()] == [made.id]
        runs.append(made.id)
        holder.add_schedule("pay", name=f"daily-{number}", when="0 9 * * *")
        (site.client.remove_user if is_user else site.client.revoke_token)("ci")


def test_an_account_gets_nothing_of_the_system_user_of_its_name(site):
    site.define(JOBS)
    site.client.submit("pay")
    issued = site.client.create_token("ann", "submitter")
    assert list(as_token(site, issued).runs()) == []
    me = manage.whoami(authentication.by_token(Session(site.database), issued.secret))
    assert (me.name, me.actor) == ("ann", "ann (2)")


def test_a_new_user_gets_no_sign_in_link_or_lockout_of_the_old_one(site):
    server = Session(site.database)
    site.client.add_user("bo", "viewer", password=PASSWORD)
    cookie, link = by_link(site, "bo"), site.client.sign_in_link("bo").secret
    for refusal in [SignInError] * 5 + [ThrottledError]:
        with pytest.raises(refusal):
            authentication.with_password(server, "bo", "a guess", "")
    site.client.remove_user("bo")
    site.client.add_user("bo", "admin", password=PASSWORD)
    with pytest.raises(SignInError):
        authentication.by_cookie(server, cookie)
    with pytest.raises(SignInError):
        authentication.with_link(server, link.rpartition("/")[2], "")
    cookie = authentication.with_password(server, "bo", PASSWORD, "")
    assert authentication.by_cookie(server, cookie).actor == "bo (2)"


def test_a_rotated_token_keeps_all_but_its_secret(site):
    site.define(JOBS)
    old = site.client.create_token("ci", "submitter", jobs=["pay"], expires_in="90d")
    run = as_token(site, old).submit("pay", key="k")
    site.now += 80 * 86400
    new = site.client.rotate_token("ci")
    with pytest.raises(SignInError):
        as_token(site, old)
    assert as_token(site, new).submit("pay", key="k").id == run.id
    (token,) = site.client.tokens()
    assert (token.jobs, token.expires.timestamp()) == (["pay"], site.now + 90 * 86400)
    site.client.rotate_token("ci", expires_in="1h")
    (token,) = site.client.tokens()
    assert token.expires - token.created == timedelta(hours=1)
    assert [each.actor for each in site.client.events(types="token.rotated")] == ["ann", "ann"]


def test_the_last_admin_keeps_the_role(site):
    site.client.add_user("bo", "admin")
    program = as_token(site, site.client.create_token("deploy", "admin"))
    for who in (as_user(site, "bo"), program):
        with pytest.raises(StateError, match="bo is the last admin"):
            who.change_user("bo", role="operator")
        with pytest.raises(StateError, match="bo is the last admin"):
            who.remove_user("bo")
    program.add_user("cy", "admin")
    as_user(site, "bo").change_user("bo", role="viewer")
    site.client.remove_user("cy")  # whoever opens the database stays an admin
    site.client.create_token("spent", "admin", expires_in="1s")
    site.now += 2
    with pytest.raises(StateError, match="deploy is the last admin"):
        program.revoke_token("deploy")


def test_a_user_may_go_by_an_address_with_a_plus(site):
    site.client.add_user("jo+ops@example.org", "operator")
    as_user(site, "jo+ops@example.org").set_variable("limit", 1)
    assert [each.actor for each in site.client.events(types="variable.*")] == ["jo+ops@example.org"]


@pytest.mark.parametrize("name", ["jo ops@example.org", "a@b@c", "jo+ops", "ci (2)"])
def test_a_refused_name_is_quoted_as_it_was_typed(site, name):
    with pytest.raises(InvalidError) as refusal:
        site.client.add_user(name, "viewer")
    assert f"'{name}' cannot be a name" in str(refusal.value)


def test_the_audit_trail_shows_a_submitters_limits(site):
    site.client.add_user("bo", "submitter", jobs=["invoice*"])
    site.client.change_user("bo", jobs=["pay"], signals=["fx"])
    site.client.create_token("ci", "submitter")
    events = site.client.events(types=["user.*", "token.*"])
    assert {each.type: (each.data["jobs"], each.data["signals"]) for each in events} == {
        "user.added": (["invoice*"], []),
        "user.changed": (["pay"], ["fx"]),
        "token.created": (["*"], []),
    }
