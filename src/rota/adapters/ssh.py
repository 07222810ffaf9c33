"""Runs a detached command on another host, through the OpenSSH client."""

import math
import os
import re
from contextlib import suppress
from typing import Annotated

from pydantic import AfterValidator, Field

from rota.adapters import ssh_scripts as scripts
from rota.adapters.base import Adapter, ExternalRun, InDoubtError, Result
from rota.adapters.programs import ProgramError, argv, ask, before_the_start, work_name
from rota.adapters.results import LOG_HEAD_END, exited, log_offset, relay_log, whole_log_up_to
from rota.errors import InvalidError, RotaError
from rota.model.jobs import Command
from rota.model.limits import LOG_TAIL, MAX_VALUES_BYTES
from rota.model.spec import Duration, Spec, Text

_SETTINGS = (
    "BatchMode=yes",
    "StrictHostKeyChecking=yes",
    "LogLevel=ERROR",
    "ServerAliveInterval=10",
    # Whatever the user's configuration says: these would outlive the call or change the command.
    "ControlMaster=no",
    "ClearAllForwardings=yes",
    "RequestTTY=no",
    "RemoteCommand=none",
)


def _word(text: str) -> str:
    # ssh hands these to a shell in a ProxyCommand, and would take a leading - for an option.
    if not re.fullmatch(r"[\w:][\w.:@%-]*", text, re.ASCII):
        raise InvalidError(f"{text!r:.60} cannot be a host or a user: use A-Z, 0-9 and _ . : @ -")
    return text


def _file(path: str) -> str:
    if re.search(r'["\\\n\r]|\$\{', path):
        raise InvalidError('ssh cannot be given a path with ", \\, ${ or a line break in it')
    return path


_Word = Annotated[Text, AfterValidator(_word)]
_File = Annotated[Text, AfterValidator(_file)]


class Ssh(Adapter):
    class Options(Spec):
        host: _Word
        command: Command
        user: _Word | None = None
        port: Annotated[int, Field(ge=1, le=65535)] | None = None
        identity: _File | None = None
        known_hosts: _File | None = None
        config: Text | None = None
        directory: Text = "~"
        state_directory: Text = "~/.rota/runs"
        connect_timeout: Duration = 15.0
        grace: Duration = 10.0
        keep: bool = False

    commands = ("command",)
    abort_sees_the_end = True

    def start(self, run: ExternalRun) -> str:
        with before_the_start():
            if found := self.find(run):
                return found
            body = scripts.work(argv(run.options.command), run.env) + scripts.START
        try:
            _remote(run, body, work_name(run), directory=_from_home(run.options.directory))
        except ProgramError as error:
            if error.code == 1:  # The script has refused. Any other code means it was cut off.
                raise
            raise InDoubtError(str(error)) from None
        return _handle(run)

    def find(self, run: ExternalRun) -> str | None:
        (found,) = _remote(run, scripts.FIND)
        return _handle(run) if found else None

    def poll(self, run: ExternalRun) -> Result | None:
        return _take_report(run, _remote(run, scripts.POLL))

    def after_complete(self, run: ExternalRun) -> None:
        if not run.options.keep:
            _remote(run, scripts.REMOVE)

    def abort(self, run: ExternalRun) -> None:
        if run.state.get("ended"):
            return
        report = _remote(run, scripts.ABORT, grace=math.ceil(run.options.grace))
        if not report:
            raise InDoubtError(f"{_handle(run)} is gone, so the command could not be told to end")
        run.result = _take_report(run, report)
        if run.result is None:
            with suppress(RotaError):  # The command has ended, whatever becomes of its folder.
                self.after_complete(run)

    def suspend(self, run: ExternalRun) -> None:
        _remote(run, scripts.SIGNAL, signal="STOP")

    def resume(self, run: ExternalRun) -> None:
        _remote(run, scripts.SIGNAL, signal="CONT")


def _take_report(run: ExternalRun, report: list[bytes]) -> Result | None:
    """Relay the log. The result is None unless the command has ended by itself."""
    said, outputs, *log = report
    state = said.decode().strip()
    if len(log) > 2:
        relay_log(run, log[1], int(log[0]), ended=False)
    relay_log(run, log[-1], int(log[-2]), ended=state != "running")
    if state == "running":
        return None
    if state != "aborted" and not state.isdecimal():
        message = "the command left no exit code of its own: it was killed, or its host went down"
        raise InDoubtError(message, gone=state == "gone")
    run.state["ended"] = True
    return None if state == "aborted" else exited(int(state), outputs)


def _handle(run: ExternalRun) -> str:
    return f"{run.options.host}:{run.options.state_directory}/{run.key}"


def _from_home(path: str) -> str:
    """A login starts in the home directory, so `~` is `.`."""
    return path if path.startswith("/") else "./" + re.sub(r"^~(/|$)", "", path)


def _remote(run: ExternalRun, body: str, name: str = "rota", **values: object) -> list[bytes]:
    """The parts of a script's answer, without whatever a login prints around them."""
    boundary = os.urandom(16).hex()
    script = scripts.script(
        body,
        boundary=boundary,
        key=run.key,
        runs=_from_home(run.options.state_directory),
        offset=log_offset(run),
        whole_log=whole_log_up_to(run),
        head_end=LOG_HEAD_END,
        tail_bytes=LOG_TAIL,
        most_outputs=MAX_VALUES_BYTES + 1,
        **values,
    )
    answer = ask([*_client(run.options), f"exec sh -s {name}"], script)
    parts = answer.split(f"\n{boundary}\n".encode())
    if len(parts) < 2:
        raise RotaError(f"{run.options.host} did not run sh; the account needs a login shell")
    return parts[1:-1]


def _client(options: Ssh.Options) -> list[str]:
    settings = [*_SETTINGS, f"ConnectTimeout={math.ceil(options.connect_timeout)}"]
    if options.user:
        settings.append(f"User={options.user}")
    if options.port:
        settings.append(f"Port={options.port}")
    if options.identity:
        settings += [f"IdentityFile={_quoted(options.identity)}", "IdentitiesOnly=yes"]
    if options.known_hosts:
        settings.append(f"UserKnownHostsFile={_quoted(options.known_hosts)}")
    config = ["-F", os.path.expanduser(options.config)] if options.config else []
    return ["ssh", *config, *(f"-o{setting}" for setting in settings), "--", options.host]


def _quoted(path: str) -> str:
    return '"' + path.replace("%", "%%") + '"'
