"""A run's statuses, the reasons that qualify them, and its other closed sets of words."""

from typing import Literal, get_args

Unfinished = Literal["scheduled", "held", "waiting", "queued", "running"]
Final = Literal["succeeded", "failed", "killed", "canceled", "unknown", "skipped"]
Status = Unfinished | Final

WaitReason = Literal[
    "backfill",
    "after",
    "paused",
    "blackout",
    "overlap",
    "signal",
    "file",
    "lock",
    "children",
    "question",
    "external",
]
KillReason = Literal["timeout", "operator", "parent", "shutdown"]
SkipReason = Literal[
    "filtered",
    "holiday",
    "paused",
    "missed",
    "blackout",
    "overlap",
    "too_late",
    "vetoed",
    "unmet",
    "precondition",
    "operator",
    "already_ran",
    "no_file",
    "superseded",
]
EndReason = KillReason | SkipReason | Literal["set_aside"]
Reason = WaitReason | EndReason

Cause = Literal[
    "schedule",
    "signal",
    "file",
    "after",
    "start",
    "backfill",
    "replay",
    "manual",
    "rerun",
    "parent",
]
RunAction = Literal[
    "answer", "rerun", "set_ok", "release", "finish", "hold", "cancel", "kill", "remove"
]
# What a run that is under way was asked to do: to cancel, or to be killed for this reason.
Stop = Literal["cancel"] | KillReason
Wanted = Literal["succeeded", "failed", "done"]  # what an entry of `after` can ask for
Level = Literal["debug", "info", "warning", "error", "off"]  # of its log
Phase = Literal[
    "created", "started", "finished", "completed", "aborted", "start_error", "finish_error"
]

# A pass through a step is `running` until the step is judged.
PassStatus = Literal["running"] | Final
# A call is `pending` on its needs, `ready` to start, and `open` while its run is unfinished.
CallStatus = Literal["pending", "ready", "open"] | Final

FINAL: frozenset[Final] = frozenset(get_args(Final))
STATUSES: tuple[Status, ...] = (*get_args(Unfinished), *get_args(Final))
UNSUCCESSFUL: tuple[Final, ...] = ("unknown", "killed", "canceled", "failed")  # worst first
# In a long list of calls, those with these statuses are only counted.
UNREMARKABLE = ("succeeded", "pending", "queued", "skipped")


def status_text(status: str, notes: str | None) -> str:
    return f"{status} ({notes})" if notes else status
