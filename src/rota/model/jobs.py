"""Jobs, and the steps and calls that chains are made of."""

import re
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ByteSize,
    Field,
    PlainValidator,
    model_validator,
)

from rota.errors import InvalidError
from rota.model.after import After
from rota.model.alerts import Deadline, Notify, StartBy
from rota.model.approvals import Action
from rota.model.expressions import expressions_in, is_template, references
from rota.model.external import External
from rota.model.handlers import Handler, On
from rota.model.listeners import Listener
from rota.model.locks import Locks
from rota.model.loops import ForEach
from rota.model.needs import Needs
from rota.model.output_patterns import OutputPatterns
from rota.model.secrets import Secret
from rota.model.spec import (
    AnyCase,
    Count,
    Duration,
    Keep,
    LogLevel,
    Name,
    OneOrMore,
    Spec,
    Text,
    TimeOfDay,
    Value,
    Variable,
    Zone,
)
from rota.model.triggers import SignalName
from rota.model.values import Param, ParamName, as_text

DEFAULT_KEEP = 30 * 86400.0
ONCE_A_DATE_KEEP = 400 * 86400.0  # the default for a job that runs at most once a date
MAX_CODES = 10_000
MAX_TAGS = 100
MAX_PATTERNS = 100  # of `artifacts`

# A call written in place takes these from its chain unless it sets them; mappings are merged.
_INHERITED = {
    "params",
    "env",
    "pass_env",
    "secrets",
    "cwd",
    "shell",
    "user",
    "on_crash",
    "queue",
    "dedicated",
    "priority",
    "keep",
    "log_level",
    "runbook",
    "team",
    "timezone",
    "folder",
}


def _codes(value: Any) -> list[int]:
    codes: list[int] = []
    for each in value if isinstance(value, list | tuple) else [value]:
        match = re.fullmatch(r"([0-9]{1,4})(?: *(?:-|\.\.) *([0-9]{1,4}))?", str(each).strip())
        if not match or int(match[2] or match[1]) < int(match[1]):
            raise InvalidError(f"{each!r:.60} is neither a code nor a range, such as 4 or 1-3")
        codes += range(int(match[1]), int(match[2] or match[1]) + 1)
        if len(codes) > MAX_CODES:
            raise InvalidError(f"a list has at most {MAX_CODES:,} codes, with ranges written out")
    return sorted(set(codes))


Codes = Annotated[
    tuple[int, ...], BeforeValidator(_codes, json_schema_input_type=int | str | list[int | str])
]


class ExitCodes(Spec):
    ok: Codes = (0,)
    warning: Codes = ()

    def judge(self, code: int) -> Literal["ok", "warning", "failed"]:
        return "warning" if code in self.warning else "ok" if code in self.ok else "failed"


def _command(value: Any) -> str | tuple[str, ...]:
    parts = value if isinstance(value, list | tuple) else [value]
    if not parts or any(part is None or isinstance(part, dict | list) for part in parts):
        raise InvalidError(
            'expected a command line or a list of arguments; quote a line that has ": " in it'
        )
    texts = tuple(str(as_text(part)) for part in parts)
    if not texts[0].strip() or any("\0" in text for text in texts):
        raise InvalidError("a command cannot be empty, or hold a NUL character")
    return texts if parts is value else texts[0]


Command = Annotated[Any, PlainValidator(_command, json_schema_input_type=str | list[str])]


def _check_runbook(url: str) -> str:
    # It becomes a link on a page and in a message, so no other scheme is safe.
    if not re.fullmatch(r"(?i)https?://\S{1,2000}", url) or not url.isprintable():
        raise InvalidError(f"{url!r:.60} is not an http:// or https:// URL without spaces")
    return url


def _check_tag(tag: str) -> str:
    if not re.fullmatch(r"\w[\w.:/=#-]{0,99}", tag):
        raise InvalidError(
            f"{tag!r:.60} cannot be a tag: use up to 100 letters, digits and _ . : / = # -. "
            "List several as [daily, sox]."
        )
    return tag.lower()


Runbook = Annotated[Text, AfterValidator(_check_runbook)]
Tag = Annotated[Text, AfterValidator(_check_tag)]
Pattern = Annotated[Text, Field(min_length=1)]


class Wait(Spec):
    signal: SignalName | None = None
    file: Text | None = None
    stable: Duration = 5.0
    min_size: Annotated[ByteSize, Field(le=2**62)] = ByteSize(0)
    reuse: bool = False  # A file that has met it for one date may meet it for others.
    timeout: Duration | None = None

    @model_validator(mode="after")
    def _one_subject(self) -> "Wait":
        if bool(self.signal) == bool(self.file):
            raise InvalidError("wait for a signal or for a file; list them apart to wait for both")
        if self.signal and self.model_fields_set & {"stable", "min_size", "reuse"}:
            raise InvalidError("stable, min_size and reuse are for files")
        return self


class Work(Spec):
    """The keys that a job and a call written in place have in common."""

    description: Text = ""
    params: dict[ParamName, Param] = Field(default_factory=dict)
    outputs: dict[ParamName, Param] = Field(default_factory=dict)
    run: Command = None
    call: Text | None = None
    steps: tuple["Step", ...] = ()
    external: External | None = None
    on: dict[On, Handler] = Field(default_factory=dict)
    returns: dict[ParamName, Value] = Field(default_factory=dict)
    env: dict[Variable, Text] = Field(default_factory=dict)
    pass_env: OneOrMore[Text] = ()
    cwd: Text = "."
    shell: Text = "sh -e"
    stdin: Text | None = None
    user: Text | None = None
    secrets: dict[Variable, Secret] = Field(default_factory=dict)
    exit_codes: ExitCodes = ExitCodes()
    fail_on_output: OutputPatterns = ()
    timeout: Duration | None = None
    retries: Count = 0
    retry_delay: Duration = 0.0
    backoff: Annotated[float, Field(ge=1, le=100)] = 1.0
    on_crash: AnyCase[Literal["unknown", "retry"]] = "unknown"
    queue: Name = "default"
    dedicated: bool = False  # Only a node that names the queue may take it.
    priority: Annotated[int, Field(ge=-1_000_000, le=1_000_000)] = 0
    after: OneOrMore[After] = ()
    not_before: TimeOfDay | None = None
    wait_for: OneOrMore[Wait] = ()
    locks: Locks = Field(default_factory=dict)
    listeners: OneOrMore[Listener] = ()
    deadline: Deadline | None = None
    start_by: StartBy | None = None
    warn_after: Duration | None = None
    expect: Duration | None = None
    notify: OneOrMore[Notify] = ()
    keep: Keep = DEFAULT_KEEP
    log_level: LogLevel = "info"
    runbook: Runbook | None = None
    artifacts: Annotated[OneOrMore[Pattern], Field(max_length=MAX_PATTERNS)] = ()

    @cached_property
    def goes_by_date(self) -> bool:
        """Whether its runs can become ready in another order than they were made in."""
        return bool(self.after or self.not_before)

    @cached_property
    def parts(self) -> tuple["Call", ...]:
        """Every step and call that is written in it, at any depth."""
        direct = (*self.steps, *getattr(self, "calls", ()))
        return tuple(part for each in direct for part in (each, *each.parts))

    @cached_property
    def called_jobs(self) -> frozenset[str]:
        """Those that it names, to be a step, to undo one, or to handle an adapter's error."""
        works = (self, *self.parts)
        names = [part.job for part in self.parts]
        names += [handler.undo for work in works for handler in work.on.values()]
        names += [work.external.on_error for work in works if work.external]
        return frozenset(filter(None, names))

    @cached_property
    def may_restart(self) -> bool:
        """Whether a step that has failed can be begun again with nobody's help."""
        handlers = (each for work in (self, *self.steps) for each in work.on.values())
        return self.retries > 0 or any(each.restart or each.goto for each in handlers)

    @cached_property
    def templates(self) -> dict[str, Any]:
        """The keys that hold an expression to fill in for each run."""
        argv = None if isinstance(self.run, str) else self.run
        keys: dict[str, Any] = {"run": argv, "env": self.env, "cwd": self.cwd, "stdin": self.stdin}
        keys["wait_for"] = [wait.file for wait in self.wait_for]
        keys["artifacts"] = self.artifacts
        keys["external"] = self.external and self.external.options
        return {key: value for key, value in keys.items() if is_template(value)}


class Call(Work):
    name: Name
    job: Name | None = None
    with_: dict[str, Value] = Field(default={}, alias="with")
    if_: Text | None = Field(default=None, alias="if")
    needs: Needs = Field(default_factory=dict)


class Step(Call):
    calls: tuple[Call, ...] = ()
    for_each: ForEach | None = None
    ask: Text | None = None
    max_starts: Annotated[int, Field(ge=1, le=10_000)] = 100

    @property
    def all_calls(self) -> tuple[Call, ...]:
        return self.calls or (() if self.ask is not None else (self,))

    @cached_property
    def positions(self) -> dict[str, int]:
        return {call.name: position for position, call in enumerate(self.calls)}

    @cached_property
    def dependents(self) -> dict[int, list[tuple[int, str]]]:
        """For the position of each call that is needed, who needs it and how."""
        found: dict[int, list[tuple[int, str]]] = {}
        for position, call in enumerate(self.calls):
            for name, need in call.needs.items():
                found.setdefault(self.positions[name], []).append((position, need))
        return found

    def conditions_for(self, position: int) -> list[Work]:
        """Where a call has `after` or `not_before` beside those of the job that it runs."""
        call = self.all_calls[position]
        holders = [self] if self.calls else []
        return [each for each in (*holders, *([call] if call.job else [])) if each.goes_by_date]

    def path(self, call: Call) -> str:
        """What follows the chain's name in the job name of a call written in place."""
        return f"{self.name}/{call.name}" if self.calls else self.name


class Job(Work):
    team: Name | None = None
    approve: OneOrMore[AnyCase[Action]] = ()
    tags: Annotated[OneOrMore[Tag], Field(max_length=MAX_TAGS)] = ()
    timezone: Zone = "UTC"
    folder: str = "."

    @property
    def is_deployed(self) -> bool:
        """Then its folder counts from the top of a release."""
        return not self.folder.startswith("/")

    def step_of(self, part: str) -> int | None:
        """The index of the step that CHAIN/STEP or CHAIN/STEP/CALL names."""
        return self.step_numbers.get(part.partition("/")[2].partition("/")[0])

    @cached_property
    def step_numbers(self) -> dict[str, int]:
        return {step.name: index for index, step in enumerate(self.steps)}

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
        written = call.model_fields_set & Work.model_fields.keys()
        if isinstance(call, Step):
            written -= {"on"}  # the step's, even if its body is a chain
            # Every row's run would keep a copy of the whole table.
            tables = _looped_over(call)
            keys["params"] = {
                name: param
                for name, param in self.params.items()
                if name not in tables or param.type not in ("json", "table")
            }
        if "queue" in written:  # The chain's `dedicated` is about the chain's queue.
            keys["dedicated"] = False
        for key in written:
            own = getattr(call, key)
            keys[key] = keys[key] | own if key in keys and isinstance(own, dict) else own
        return Job.model_construct(**keys)


def _looped_over(step: Step) -> set[str]:
    try:
        sources = expressions_in(step.for_each.rows if step.for_each else None)
        found = [reference for source in sources for reference in references(source)]
    except InvalidError:  # the checks report it
        return set()
    return {each[1] for each in found if each[0] == "params" and len(each) == 2}
