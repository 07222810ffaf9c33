"""A crontab's environment lines, each of which holds for the entries below it."""

import shlex

from rota.definitions.importers.commands import VARIABLE, literal
from rota.definitions.importers.cron.lines import Setting
from rota.definitions.importers.document import Keys, Note, Shared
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
    def __init__(self, document: Keys) -> None:
        self.timezone: str | None = None
        self.doubts: dict[str, Note] = {}
        self._document = document
        self._env = {"SHELL": "/bin/sh", "PATH": "/usr/bin:/bin"}
        self._shared: Shared | None = None
        self._count = 0

    @property
    def program(self) -> str:
        return self._env["SHELL"]

    @property
    def shell(self) -> tuple[str, ...]:
        return (*_AT_HOME, self.program)

    def shared(self) -> Shared:
        """The keys that all entries have until the next setting."""
        if self._shared is None:
            self._count += 1
            anchor = "cron" if self._count == 1 else f"cron-{self._count}"
            env = {name: literal(value) for name, value in self._env.items()}
            self._shared = Shared(anchor, [("shell", shlex.join(self.shell)), ("env", env)])
            self._document[f"x-{anchor}"] = self._shared
        return self._shared

    def take(self, setting: Setting) -> None:
        line, name, value = setting
        if cause := _why_left_out(name, value):
            self._document.note(line, f"{name}={value} is left out: {cause}")
            return
        if self._env.get(name) != value:
            self._env[name], self._shared = value, None
        self.doubts.pop(name, None)
        if name in _NO_EFFECT and value:
            self._document.note(line, f"{name}={value} is only a variable: {_NO_EFFECT[name]}")
        elif name == "RANDOM_DELAY" and value.strip("0"):
            text = f"RANDOM_DELAY={value:.20} is not translated: the job would start on the minute"
            self.doubts[name] = Note(line, text, pauses=True)
        elif name == "CRON_TZ":
            self._take_zone(line, value)

    def _take_zone(self, line: int, value: str) -> None:
        self.timezone = None
        try:
            if value:
                self.timezone = zone(value.removeprefix(":")).key
                text = "is followed, as cronie does. Debian's cron ignores it."
                self._document.note(line, f"CRON_TZ={value} {text}")
        except InvalidError as error:
            self.doubts["CRON_TZ"] = Note(line, f"CRON_TZ: {error}", pauses=True)


def _why_left_out(name: str, value: str) -> str | None:
    if not VARIABLE.fullmatch(name):
        return "a variable's name has only A-Z, 0-9 and _"
    if name == "LOGNAME":
        return "cron does not let a crontab change it"
    if name in _ROTAS_OWN:
        return "Rota sets it"
    return "it names no shell" if name == "SHELL" and not value.strip() else None
