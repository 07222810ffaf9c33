"""The state of a chain and of its calls, and the tasks that a chain has left to do."""

from collections.abc import Mapping

from rota.model.statuses import Final
from rota.model.structs import Frozen, Tracked


class _Task(Frozen, frozen=True, tag=True, tag_field="task"):
    pass


class StartStep(_Task, frozen=True):
    """Past the last step, this completes the chain."""

    index: int
    only_failed: bool = False  # the calls that succeeded in the pass before are kept


class AwaitCalls(_Task, frozen=True):
    undo: bool = False


class EndStep(_Task, frozen=True):
    """Judge the step, and plan what its handler asks for."""

    status: Final | None = None  # for a step that has no calls to be judged by
    why: str | None = None


class RecheckStep(_Task, frozen=True):
    """After a repair, judge the step again if it has now succeeded."""


class SkipSteps(_Task, frozen=True):
    first: int
    end: int  # not included
    why: str


class StartUndo(_Task, frozen=True):
    job: str


class CheckUndo(_Task, frozen=True):
    """Fail the chain unless every undo call has succeeded."""


class Ask(_Task, frozen=True):
    """The question of an `ask` step."""

    question: str


class Confirm(_Task, frozen=True):
    """The question that comes before a restart."""

    question: str


class Delay(_Task, frozen=True):
    """The `after` of a restart."""

    seconds: float
    until: float | None = None  # set when the task comes up


Task = (
    StartStep
    | AwaitCalls
    | EndStep
    | RecheckStep
    | SkipSteps
    | StartUndo
    | CheckUndo
    | Ask
    | Confirm
    | Delay
)


class ChainState(Tracked):
    """Where a chain stands. It lasts as long as the run, but a retry clears `todo` and `loops`."""

    todo: tuple[Task, ...] | None = None  # the next task first; None until the attempt begins
    loops: Mapping[str, int] = {}  # for each step that was handed its rows, the pass that made them
    step: int | None = None  # the index of the step that it is at
    pass_number: int = 0
    starts: Mapping[str, int] = {}  # how often each step has started in this attempt
    open_calls: int = 0
    ready_calls: int = 0
    too_large: str | None = None  # why no further call of this pass can be given its parameters
    resumes_at: StartStep | None = None  # for a rerun that keeps earlier results
    halted_in: int | None = None  # the first step whose result no retry may repeat
    late_repairs: int = 0  # how many calls were set OK after the chain had gone on

    @property
    def next_task(self) -> Task | None:
        return self.todo[0] if self.todo else None


class CallState(Tracked):
    """A call's place in the chain that made it. It lasts as long as the run."""

    pass_number: int
    position: int
    undo: bool = False
    awaited: bool = False  # the chain has yet to take in its end
