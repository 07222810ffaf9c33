"""A crontab's environment lines, each of which holds for the entries below it."""

import shlex
from typing import Any

from rota.definitions.importers.commands import VARIABLE, literal
from rota.definitions.importers.cron.lines import Setting
from rota.definitions.importers.document import Keys, Note, Reason
from rota.errors import InvalidError
from rota.timing.zones import zone

# `cwd` cannot say "the user's home", which only the node knows.
_AT_HOME = ("/bin/sh", "-c", 'cd && exec "$0" "$@"')
_ROTAS_OWN = {"ROTA_RUN_ID", "ROTA_ATTEMPT", "ROTA_DATE", "ROTA_KEY", "ROTA_OUTPUT"}
_NO_EFFECT = {
    "MAILTO": (
        "Rota keeps output for `rota logs`. For a mail when a job fails, add "
        '`notify: {to: "mailto://HOST?from=SENDER&to=ADDRESS"}` at the top of the file'
    ),
    "MLS_LEVEL": "Rota sets no SELinux context",
}


class Settings:
    def __init__(self, document: Keys, cron: str | None, zone_is_given: bool) -> None:
        self.timezone: str | None = None
        self.doubts: dict[str, Note] = {}
        self._document, self._cron, self._zone_is_given = document, cron, zone_is_given
        self._env = {"SHELL": "/bin/sh", "PATH": "/usr/bin:/bin"}

    @property
    def program(self) -> str:
        return self._env["SHELL"]

    @property
    def shell(self) -> tuple[str, ...]:
        return (*_AT_HOME, self.program)

    @property
    def keys(self) -> dict[str, Any]:
        env = {name: literal(value) for name, value in self._env.items()}
        return {"shell": shlex.join(self.shell), "env": env}

    def take(self, setting: Setting) -> None:
        line, name, value = setting
        if cause := _why_left_out(name, value):
            self._document.note(line, f"{name}={value} is left out: {cause}")
            return
        self._env[name] = value
        self.doubts.pop(name, None)
        if name in _NO_EFFECT and value:
            self._document.note(line, f"{name}={value} is only a variable: {_NO_EFFECT[name]}")
        elif name == "RANDOM_DELAY" and value.strip("0"):
            text = f"RANDOM_DELAY={value:.20} is not translated: the job would start on the minute"
            self.doubts[name] = Note(line, text, Reason.TIMES)
        elif name == "CRON_TZ" and self._cron != "debian":
            self._take_zone(line, value)

    def _take_zone(self, line: int, value: str) -> None:
        try:
            self.timezone = zone(value.removeprefix(":")).key if value else None
        except InvalidError as error:
            self.timezone = None
            self.doubts["CRON_TZ"] = Note(line, f"CRON_TZ: {error}", Reason.UNREADABLE)
        if self._cron or self.timezone in (None, self._document["timezone"]):
            return
        text = (
            f"CRON_TZ={value} is followed, as cronie does. Debian's cron ignores it. "
            "Say which ran this with --cron."
        )
        if self._zone_is_given:
            # The importer was told of two zones, and cannot know which of them counted.
            self.doubts["CRON_TZ"] = Note(line, text, Reason.TIMES)
        else:
            self._document.note(line, text)


def _why_left_out(name: str, value: str) -> str | None:
    if not VARIABLE.fullmatch(name):
        return "a variable's name has only A-Z, 0-9 and _"
    if name == "LOGNAME":
        return "cron does not let a crontab change it"
    if name in _ROTAS_OWN:
        return "Rota sets it"
    return "it names no shell" if name == "SHELL" and not value.strip() else None
