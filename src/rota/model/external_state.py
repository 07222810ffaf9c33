"""The state of a run whose work an adapter starts and watches."""

from collections.abc import Mapping
from typing import Any, Literal

from rota.model.run_state import WorkResult
from rota.model.statuses import Phase
from rota.model.structs import Tracked

Method = Literal[
    "after_create",
    "start",
    "find",
    "poll",
    "suspend",
    "resume",
    "abort",
    "before_complete",
    "after_complete",
]


class ExternalState(Tracked):
    """It lasts for one attempt. `rerun --failed` takes over what names the work."""

    poll_every: float
    start_every: float
    adapter: str = ""
    outbox_entry: int = 0  # the one entry through which all its calls are made

    # What the adapter has said.
    methods: tuple[str, ...] | None = None  # those that it has; None until its first answer
    handle: str | None = None
    notes: Mapping[str, Any] = {}  # the adapter's own `run.state`
    result: WorkResult | None = None

    # Its calls.
    next_method: Method | None = None  # None while it waits to be finished
    next_at: float = 0
    calling: Method | None = None
    errors: int = 0  # how many calls in a row have failed
    error: str | None = None
    logged: int = 0  # how many bytes they have printed

    # Its start.
    start_pending: bool = False  # a start was begun, and nothing has yet shown its effect
    start_doubted: bool = False  # a start may have taken effect, or may yet, whatever `find` says
    start_failure: str | None = None  # kept while `find` looks for the work
    start_not_before: float | None = None  # as the failed start asked
    start_crashes: int = 0
    looks: int | None = None  # how often `find` has found nothing; None once that is enough
    moved_queue: bool = False  # `after_create` has sent it to another queue
    resumes_in: Phase | None = None  # for a rerun that takes up the same work

    # Holding and stopping it.
    suspended: bool = False
    suspension_pending: bool = False  # a `suspend` or `resume` was begun, with unknown effect
    stopping: bool = False  # a call to stop the work has been made
    polled_since_stop: bool = False
    seen_going: bool = False  # the latest call was such a poll, and found the work going on

    # Its end.
    reported: WorkResult | None = None  # by `rota finish` or the callback, and yet to be taken in
    result_was_reported: bool = False
    handler: int | None = None  # the run of its `on_error`

    # What people are shown.
    phase_times: Mapping[str, float] = {}
    starts: int = 0
    last_start: float | None = None
    polls: int = 0
    last_poll: float | None = None

    def has(self, method: Method) -> bool:
        return method in (self.methods or ())
