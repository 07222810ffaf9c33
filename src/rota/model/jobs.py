"""Jobs, and the steps and calls that chains are made of."""

from functools import cached_property
from typing import Any, Literal

from pydantic import Field

from rota.model.spec import Duration, Keep, LogLevel, Name, Spec, Zone
from rota.model.values import Param

DEFAULT_KEEP = 30 * 86400.0

# A call written in place takes these from its chain unless it sets them; mappings are merged.
_INHERITED = {
    *("params", "env", "pass_env", "secrets", "cwd", "shell", "user"),
    *("on_crash", "queue", "priority", "keep", "log_level", "timezone", "folder"),
}


class Secret(Spec):
    env: str | None = None
    file: str | None = None


class ExitCodes(Spec):
    ok: tuple[int, ...] = (0,)
    warning: tuple[int, ...] = ()

    def judge(self, code: int) -> Literal["ok", "warning", "failed"]:
        return "warning" if code in self.warning else "ok" if code in self.ok else "failed"


class Work(Spec):
    """The keys that a job and a call written in place have in common."""

    description: str = ""
    params: dict[str, Param] = {}
    outputs: dict[str, Param] = {}
    run: str | tuple[str, ...] | None = None
    call: str | None = None
    steps: tuple["Step", ...] = ()
    env: dict[str, str] = {}
    pass_env: tuple[str, ...] = ()
    cwd: str = "."
    shell: str = "sh -e"
    stdin: str | None = None
    user: str | None = None
    secrets: dict[str, Secret] = {}
    exit_codes: ExitCodes = ExitCodes()
    timeout: Duration | None = None
    retries: int = 0
    retry_delay: Duration = 0.0
    backoff: float = 1.0
    on_crash: Literal["unknown", "retry"] = "unknown"
    queue: Name = "default"
    priority: int = 0
    keep: Keep = DEFAULT_KEEP
    log_level: LogLevel = "info"


class Call(Work):
    name: Name
    job: Name | None = None
    with_: dict[str, Any] = Field(default={}, alias="with")


class Step(Call):
    calls: tuple[Call, ...] = ()

    @property
    def all_calls(self) -> tuple[Call, ...]:
        return self.calls or (self,)

    def path(self, call: Call) -> str:
        """What follows the chain's name in the job name of a call written in place."""
        return f"{self.name}/{call.name}" if self.calls else self.name


class Job(Work):
    timezone: Zone = "UTC"
    folder: str = "."

    @cached_property
    def in_place(self) -> dict[str, "Job"]:
        """Every call written in place, at any depth, as a job of its own, by path."""
        found = {}
        for step in self.steps:
            for call in step.all_calls:
                if call.job is None:
                    path, job = step.path(call), self._adopt(call)
                    found[path] = job
                    found.update({f"{path}/{sub}": each for sub, each in job.in_place.items()})
        return found

    def _adopt(self, call: Call) -> "Job":
        keys = {key: getattr(self, key) for key in _INHERITED}
        for key in call.model_fields_set & Work.model_fields.keys():
            own = getattr(call, key)
            keys[key] = keys[key] | own if key in keys and isinstance(own, dict) else own
        return Job.model_construct(**keys)
