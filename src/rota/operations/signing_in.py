"""Turns a token, a password or a link into a session. `site` is the server's own session."""

import hmac
import json
import re

from rota.errors import SignInError, ThrottledError
from rota.operations import credentials
from rota.operations.session import Session
from rota.store import accounts, runs
from rota.store.accounts import Account

LOGIN_SECONDS = 12 * 3600.0
WINDOW = 900.0
# Wrong passwords before a pause. The wider limits are looser, so that one address cannot lock
# a user out everywhere.
_LIMITS = (5, 30, 100)  # for a name from an address, for an address, for a name


def by_token(site: Session, token: str) -> Session:
    with site.read() as tx:
        if account := accounts.by_token(tx, credentials.digest(token)):
            return _session(site, account)
        named = re.fullmatch(r"run\.([0-9]{1,18})\.[0-9a-f]{32}", token)
        for run in runs.by_id(tx, [int(named[1])]) if named else ():
            if hmac.compare_digest(run.state.get("callback", ""), token):
                session = site.acting_as(f"callback of run {run.id}", "callback")
                session.callback_of = run.id
                return session
    raise SignInError("the token is wrong, or has been revoked or has expired")


def by_cookie(site: Session, cookie: str) -> Session:
    with site.read() as tx:
        if account := accounts.by_login(tx, credentials.digest(cookie), "cookie"):
            return _session(site, account)
    raise SignInError("sign in first")


def with_password(site: Session, name: str, password: str, address: str) -> str:
    """The value of a new cookie."""
    account = _verify(site, name, password, address)
    return _log_in(site, account.name, "password", address)


def with_link(site: Session, code: str, address: str) -> str:
    with site.database.write() as tx:
        account = accounts.by_login(tx, credentials.digest(code), "link")
        accounts.end_login(tx, credentials.digest(code)) if account else None
    if account is None:
        raise SignInError("this link has been used or has expired; `rota user link` makes another")
    return _log_in(site, account.name, "link", address)


def sign_out(site: Session, cookie: str) -> None:
    with site.database.write() as tx:
        accounts.end_login(tx, credentials.digest(cookie))


def set_own_password(session: Session, old: str, new: str, address: str) -> str:
    """Ends every sign-in of the user, and gives a new cookie. The first needs no old one."""
    secret = credentials.hash_password(new)
    with session.read() as tx:
        account = accounts.named(tx, session.actor)
    if account is None or account.secret is not None:
        _verify(session, session.actor, old, address)
    with session.change() as change:
        if (account := accounts.named(change.tx, session.actor)) is None:
            raise SignInError("sign in first")
        accounts.put(change.tx, account._replace(secret=secret))
        accounts.end_logins(change.tx, account.name)
        change.audit("user.changed", name=account.name, password=True)
    return _log_in(session, account.name, "password", address)


def _verify(site: Session, name: str, password: str, address: str) -> Account:
    name = name if name.isprintable() and len(name) <= 200 else ""
    keys = [
        credentials.digest(json.dumps(key)) for key in ((name, address), ("", address, ""), name)
    ]
    # Counted before it is judged, so that guesses made all at once do not slip past.
    with site.database.write() as tx:
        counts = accounts.guesses(tx, keys, tx.now - WINDOW)
        if any(counts.get(key, 0) >= limit for key, limit in zip(keys, _LIMITS, strict=True)):
            raise ThrottledError("too many wrong passwords; try again in 15 minutes")
        accounts.count_guess(tx, keys, tx.now - WINDOW)
        account = accounts.named(tx, name)
    user = account if account and account.kind == "user" else None
    right = credentials.is_password(user.secret if user else None, password)
    with site.change() as change:
        if user and right:
            accounts.forgive(change.tx, keys)
            return user
        # What was typed for an unknown name may well be a password.
        change.event("user.refused", name=user and user.name, address=address)
    raise SignInError("the name or the password is wrong")


def _log_in(site: Session, name: str, how: str, address: str) -> str:
    cookie = credentials.new_secret()
    with site.change() as change:
        accounts.add_login(change.tx, credentials.digest(cookie), name, "cookie", LOGIN_SECONDS)
        change.event("user.signed_in", actor=name, by=how, address=address)
    return cookie


def _session(site: Session, account: Account) -> Session:
    jobs, signals = json.loads(account.jobs or "null"), json.loads(account.signals)
    return site.acting_as(account.name, account.role, jobs, signals)
