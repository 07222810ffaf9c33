"""What a job is given of its node: environment, secrets and identity."""

import os
import pwd
from collections.abc import Callable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from rota.errors import InvalidError
from rota.model.attempts import Attempt, Body

MAX_SECRET_BYTES = 100_000  # Linux refuses a variable that is much longer
# These differ for each run or call that a worker takes.
RUN_VARIABLES = {b"ROTA_RUN_ID", b"ROTA_ATTEMPT", b"ROTA_DATE", b"ROTA_KEY", b"ROTA_CALLBACK_TOKEN"}
_ALWAYS = {"PATH", "HOME", "USER", "LOGNAME", "LANG", "LANGUAGE", "TZ", "TMPDIR", "TEMP", "TMP"}


class Identity(NamedTuple):
    uid: int
    gid: int
    groups: tuple[int, ...]


class Launch(NamedTuple):
    """A body with all that only its node knows."""

    body: Body
    env: dict[str, str]
    secrets: tuple[str, ...]
    identity: Identity | None


def plain_environment() -> dict[str, str]:
    return {k: v for k, v in os.environ.items() if k in _ALWAYS or k.startswith("LC_")}


def prepare(body: Body, plain: dict[str, str], locate: Callable[[str], str]) -> Launch:
    # Links are followed once, so that a switch of one cannot change a job's code as it runs.
    folder = os.path.realpath(locate(body.folder))
    body = body._replace(folder=folder, cwd=os.path.normpath(os.path.join(folder, body.cwd)))
    env = dict(plain)
    for pattern in body.pass_env:
        env |= {name: value for name, value in os.environ.items() if fnmatchcase(name, pattern)}
    identity = None
    if body.user is not None:
        account = _account(body.user)
        env |= {"HOME": account.pw_dir, "USER": account.pw_name, "LOGNAME": account.pw_name}
        if account.pw_uid != os.geteuid():
            groups = os.getgrouplist(account.pw_name, account.pw_gid)
            identity = Identity(account.pw_uid, account.pw_gid, tuple(groups))
    secrets = {name: _secret(name, *where, body.folder) for name, where in body.secrets.items()}
    return Launch(body, env | body.env | secrets, tuple(secrets.values()), identity)


def identity_variables(attempt: Attempt) -> dict[str, str]:
    return {
        "ROTA_RUN_ID": str(attempt.run),
        "ROTA_ATTEMPT": str(attempt.ordinal),
        "ROTA_DATE": attempt.date,
        "ROTA_KEY": attempt.key,
    }


def _account(user: str) -> pwd.struct_passwd:
    try:
        account = pwd.getpwuid(int(user)) if user.isdecimal() else pwd.getpwnam(user)
    except (KeyError, OverflowError):
        raise InvalidError(f"the node has no user named {user}") from None
    if os.geteuid() not in (0, account.pw_uid):
        raise InvalidError(f"the node must run as root to start a job as {user}")
    return account


def _secret(name: str, kind: str, where: str, folder: str) -> str:
    if kind == "env":
        if where not in os.environ:
            raise InvalidError(f"secret {name}: {where} is not in the node's environment")
        return os.environ[where]
    path = Path(folder, where)
    try:
        # Not blocking, so that a pipe with no writer cannot hold up the node.
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            data = file.read(MAX_SECRET_BYTES + 1) or b""
    except OSError as error:
        raise InvalidError(f"secret {name}: cannot read {path}: {error.strerror}") from None
    if len(data) > MAX_SECRET_BYTES or b"\0" in data:
        raise InvalidError(
            f"secret {name}: {path} must be text of at most {MAX_SECRET_BYTES} bytes"
        )
    return os.fsdecode(data.rstrip(b"\r\n"))
