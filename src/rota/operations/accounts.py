"""Adds, changes and removes users and tokens."""

import json
from collections.abc import Sequence

from rota.engine.change import Change
from rota.errors import InvalidError, NotFoundError, StateError, did_you_mean
from rota.model.spec import check_name
from rota.model.views import AccountView, Issued, Role
from rota.operations import credentials
from rota.operations.access import ADMINS, EVERYONE, allows
from rota.operations.finding import printable
from rota.operations.session import Session
from rota.store import accounts
from rota.store.accounts import Account
from rota.store.run_views import moment, utc
from rota.timing.durations import parse_duration

LINK_SECONDS = 86400.0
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
    token = f"rota_{credentials.new_secret()}"
    seconds = None if expires_in is None else parse_duration(expires_in)
    if seconds == 0:
        raise InvalidError("a token cannot expire at once; give no expiry for one that never does")
    session.database.create()
    with session.change() as change:
        made = _new(change, name, "token", role, jobs, signals)
        until = None if seconds is None else change.now + seconds
        accounts.put(change.tx, made._replace(secret=credentials.digest(token), expires=until))
        change.audit("token.created", name=name, role=role)
    return Issued(name, token)


@allows(ADMINS)
def revoke_token(session: Session, name: str) -> None:
    with session.change() as change:
        accounts.delete(change.tx, _find(change, name, "token").name)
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
        change.audit("user.added", name=name, role=role)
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
        change.audit("user.changed", name=name, role=user.role, password=bool(secret))
    return _view(user)


@allows(ADMINS)
def remove_user(session: Session, name: str) -> None:
    with session.change() as change:
        accounts.delete(change.tx, _find(change, name, "user").name)
        change.audit("user.removed", name=name)


@allows(ADMINS)
def sign_in_link(session: Session, name: str) -> Issued:
    """The path of a link that signs the user in once, within a day."""
    code = credentials.new_secret()
    with session.change() as change:
        user = _find(change, name, "user")
        accounts.add_login(change.tx, credentials.digest(code), user.name, "link", LINK_SECONDS)
        change.audit("user.changed", name=name, link=True)
    return Issued(name, f"/sign-in/{code}")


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
    return sign_in_link(session, "admin")


@allows(EVERYONE)
def whoami(session: Session) -> AccountView:
    with session.read() as tx:
        found = accounts.named(tx, session.actor)
        return _view(
            found or Account(session.actor, "system", session.role, None, "[]", None, tx.now)
        )


def _new(change: Change, name: str, kind: str, role: str, jobs: Globs, signals: Globs) -> Account:
    check_name(printable(name).replace("@", ".", 1))  # a user may go by an address
    if other := accounts.named(change.tx, name):
        raise StateError(f'a {other.kind} named "{name}" exists already')
    return _with_rights(
        Account(name, kind, role, None, "[]", None, change.now), role, jobs, signals
    )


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
    )
