"""Adds, changes and removes users and tokens."""

import json
import re
from collections.abc import Sequence
from itertools import count
from typing import Any

from rota.engine.change import Change
from rota.errors import InvalidError, NotFoundError, StateError, did_you_mean
from rota.model.spec import MAX_NAME
from rota.model.views import AccountView, Issued, Role
from rota.operations.access import ADMINS, EVERYONE, allows
from rota.operations.accounts import credentials
from rota.operations.arguments import printable
from rota.operations.session import Session
from rota.store import accounts
from rota.store.accounts import Account
from rota.store.run_views import moment, utc
from rota.timing.durations import parse_duration

LINK_SECONDS = 86400.0
_NAME = re.compile(r"\w[\w.#-]*|\w[\w.#+-]*@[\w.#-]*")
Globs = Sequence[str] | None


@allows(ADMINS)
def list_users(session: Session) -> list[AccountView]:
    with session.read() as tx:
        return [_view(each) for each in accounts.every(tx, "user")]


@allows(ADMINS)
def list_tokens(session: Session) -> list[AccountView]:
    with session.read() as tx:
        return [_view(each) for each in accounts.every(tx, "token")]


@allows(ADMINS)
def create_token(
    session: Session,
    name: str,
    role: Role,
    jobs: Globs = None,
    signals: Globs = None,
    expires_in: str | None = None,
) -> Issued:
    """The token is shown this once. It expires after a duration, or never."""
    seconds = _lifetime(expires_in)
    session.database.create()
    with session.change() as change:
        made = _new(change, name, "token", role, jobs, signals)
        issued = _issue(change, made, seconds)
        change.audit("token.created", name=name, **_rights(made))
    return issued


@allows(ADMINS)
def rotate_token(session: Session, name: str, expires_in: str | None = None) -> Issued:
    """The old secret stops working at once. The token keeps its rights, runs and schedules.

    The new secret lasts as long as the old one was meant to, unless `expires_in` is given.
    """
    seconds = _lifetime(expires_in)
    with session.change() as change:
        old = _find(change, name, "token")
        if seconds is None and old.expires is not None:
            seconds = old.expires - old.created
        issued = _issue(change, old, seconds)
        change.audit("token.rotated", name=name)
    return issued


@allows(ADMINS)
def revoke_token(session: Session, name: str) -> None:
    with session.change() as change:
        token = _find(change, name, "token")
        _keep_an_admin(session, change, token)
        accounts.delete(change.tx, token.name)
        change.audit("token.revoked", name=name)


@allows(ADMINS)
def add_user(
    session: Session,
    name: str,
    role: Role,
    password: str | None = None,
    jobs: Globs = None,
    signals: Globs = None,
) -> AccountView:
    """A user with no password signs in by a link, and then sets one."""
    secret = None if password is None else credentials.hash_password(password)
    session.database.create()
    with session.change() as change:
        accounts.put(
            change.tx,
            made := _new(change, name, "user", role, jobs, signals)._replace(secret=secret),
        )
        change.audit("user.added", name=name, **_rights(made))
    return _view(made)


@allows(ADMINS)
def change_user(
    session: Session,
    name: str,
    role: Role | None = None,
    password: str | None = None,
    jobs: Globs = None,
    signals: Globs = None,
) -> AccountView:
    """What is not given stays. A new password ends the user's sign-ins."""
    secret = None if password is None else credentials.hash_password(password)
    with session.change() as change:
        old = _view(user := _find(change, name, "user"))
        if role not in (None, "admin"):
            _keep_an_admin(session, change, user)
        if (role or old.role) == "submitter":
            jobs, signals = (
                old.jobs if jobs is None else jobs,
                old.signals if signals is None else signals,
            )
        user = _with_rights(user, role or old.role, jobs, signals)._replace(
            secret=secret or user.secret
        )
        accounts.put(change.tx, user)
        if secret:
            accounts.end_logins(change.tx, name)
        change.audit("user.changed", name=name, **_rights(user), password=bool(secret))
    return _view(user)


@allows(ADMINS)
def remove_user(session: Session, name: str) -> None:
    with session.change() as change:
        user = _find(change, name, "user")
        _keep_an_admin(session, change, user)
        accounts.delete(change.tx, user.name)
        change.audit("user.removed", name=name)


@allows(ADMINS)
def sign_in_link(session: Session, name: str) -> Issued:
    """The path of a link that signs the user in once, within a day. Older links stop working."""
    with session.change() as change:
        accounts.end_links(change.tx, printable(name))
        return _link(change, name)


@allows(ADMINS)
def first_link(session: Session) -> Issued | None:
    """For a site where nobody has a password yet."""
    with session.read() as tx:
        users, taken = accounts.every(tx, "user"), accounts.named(tx, "admin")
    if any(user.secret for user in users) or (
        taken and (taken.kind, taken.role) != ("user", "admin")
    ):
        return None
    try:
        add_user(session, "admin", "admin") if taken is None else None
    except StateError:  # another node has just done so
        return None
    # Nodes that start together each print one, so this leaves the others' links alive.
    with session.change() as change:
        return _link(change, "admin")


@allows(EVERYONE)
def whoami(session: Session) -> AccountView:
    with session.read() as tx:
        found = accounts.acting_as(tx, session.actor)
        return _view(
            found or Account(session.actor, "system", session.role, None, "[]", None, tx.now)
        )


def _new(change: Change, name: str, kind: str, role: str, jobs: Globs, signals: Globs) -> Account:
    if len(printable(name)) > MAX_NAME or not _NAME.fullmatch(name):
        raise InvalidError(
            f"{name!r:.60} cannot be a name: use a mail address, or up to {MAX_NAME} letters, "
            "digits and _ . # -, and begin with a letter or a digit"
        )
    if other := accounts.named(change.tx, name):
        raise StateError(f'a {other.kind} named "{name}" exists already')
    made = Account(name, kind, role, None, "[]", None, change.now, actor=_own_actor(change, name))
    return _with_rights(made, role, jobs, signals)


def _own_actor(change: Change, name: str) -> str | None:
    """A new account must not take over what an earlier one, or a system user, left under its name.

    No account can be named like the actor that it then gets, since a name has no spaces.
    """
    if not accounts.has_past(change.tx, name):
        return None
    numbered = (f"{name} ({number})" for number in count(2))
    return next(actor for actor in numbered if not accounts.has_past(change.tx, actor))


def _link(change: Change, name: str) -> Issued:
    user, code = _find(change, name, "user"), credentials.new_secret()
    accounts.add_login(change.tx, credentials.digest(code), user.name, "link", LINK_SECONDS)
    change.audit("user.changed", name=name, link=True)
    return Issued(name, f"/sign-in/{code}")


def _lifetime(expires_in: str | None) -> float | None:
    seconds = None if expires_in is None else parse_duration(expires_in)
    if seconds == 0:
        raise InvalidError("a token cannot expire at once; give a longer time, or none")
    return seconds


def _issue(change: Change, token: Account, seconds: float | None) -> Issued:
    secret = f"rota_{credentials.new_secret()}"
    until = None if seconds is None else change.now + seconds
    renewed = token._replace(secret=credentials.digest(secret), created=change.now, expires=until)
    accounts.put(change.tx, renewed)
    return Issued(token.name, secret)


def _keep_an_admin(session: Session, change: Change, leaving: Account) -> None:
    """Refuses to take the role from the last admin. A token is no way into the console."""
    # Whoever opened the database has no account, and stays an admin whatever is done here.
    if leaving.role != "admin" or accounts.acting_as(change.tx, session.actor) is None:
        return
    others = accounts.every(change.tx, "user")
    if leaving.kind == "token":
        tokens = accounts.every(change.tx, "token")
        others += [each for each in tokens if each.expires is None or each.expires > change.now]
    if not any(each.role == "admin" and each.name != leaving.name for each in others):
        raise StateError(f"{leaving.name} is the last admin; make another user an admin first")


def _with_rights(account: Account, role: str, jobs: Globs, signals: Globs) -> Account:
    if role not in EVERYONE:
        raise InvalidError(f"a role is one of {', '.join(sorted(EVERYONE))}, not {role!r:.60}")
    if role != "submitter" and (jobs or signals):
        raise InvalidError(f"only a submitter is limited to jobs or signals, not the role {role}")
    jobs, signals = ([one] if isinstance(one, str) else one for one in (jobs, signals))
    if len([printable(each) for each in (*(jobs or ()), *(signals or ()))]) > 1000:
        raise InvalidError("at most 1,000 globs can be given")
    limited = json.dumps(list(jobs)) if role == "submitter" and jobs is not None else None
    return account._replace(role=role, jobs=limited, signals=json.dumps(list(signals or ())))


def _rights(account: Account) -> dict[str, Any]:
    """For the audit trail, which must show when a submitter's limits were widened."""
    view = _view(account)
    if view.role != "submitter":
        return {"role": view.role}
    jobs = ["*"] if view.jobs is None else view.jobs
    return {"role": view.role, "jobs": jobs, "signals": view.signals}


def _find(change: Change, name: str, kind: str) -> Account:
    found = accounts.named(change.tx, printable(name))
    if found is None or found.kind != kind:
        hint = did_you_mean(name, [each.name for each in accounts.every(change.tx, kind)])
        raise NotFoundError(f'no {kind} named "{name:.200}".{hint}')
    return found


def _view(account: Account) -> AccountView:
    return AccountView(
        account.name,
        account.role,  # type: ignore[arg-type]
        json.loads(account.jobs or "null"),
        json.loads(account.signals),
        account.kind == "user" and account.secret is not None,
        utc(account.created),
        moment(account.expires),
        account.acts_as,
    )
