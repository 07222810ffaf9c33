"""Starting runs, and what an operator does to one."""

from functools import partial
from typing import Any

from rota.errors import StateError
from rota.model.handlers import UNSUCCESSFUL
from rota.model.views import Run
from rota.operations import control, queries, repair, site, submitting
from rota.operations.access import OPERATORS
from rota.operations.session import Session
from rota.web.console import forms
from rota.web.console.actions.action import REASON, Action, Fields
from rota.web.console.forms import Field

_OUTPUTS = Field("outputs", "Outputs", "pairs", "NAME=VALUE, one a line, for the steps that follow")
_FORCE = Field("force", "Reason to go through a blackout", hint="Empty, it waits for its end")


def _submission(session: Session, job: str) -> Fields:
    return [
        *forms.of_params(site.get_job(session, job).definition.get("params", {})),
        Field("date", "Business date", "date", "Empty for today"),
        Field("at", "Start at", hint="Such as 2027-01-04 22:00, in the job's zone. Empty for now"),
        *[_FORCE] * (session.role in OPERATORS),
    ]


def _submit(session: Session, job: str, params: dict[str, Any] | None = None, **more: Any) -> Run:
    typed = forms.changed(_submission(session, job), "params", params or {})
    given = {name: value for name, value in typed.items() if value is not None}
    return submitting.submit(session, job, given, **more)


def _rerunning(session: Session, subject: str) -> Fields:
    run, operator = queries.get(session, subject), session.role in OPERATORS
    steps = list(dict.fromkeys(step.name for step in run.steps or ()))
    partly = run.status in UNSUCCESSFUL and (bool(steps) or run.phase == "finish_error")
    start = "Or everything from the step" if partly else "From the step"
    return [
        *[Field("failed", "Only what did not succeed", "check", value="on")] * partly,
        *[Field("from_step", start, "choice", choices=["", *steps])] * bool(steps),
        *[Field("latest", "With the job's latest definition", "check")] * ("/" not in run.job),
        *[Field("cascade", "Trigger the jobs after it again", "check"), _FORCE] * operator,
        REASON,
    ]


def _rerun(session: Session, run: str, failed: bool = False, **more: Any) -> Run:
    return repair.rerun(session, run, failed=failed and not more.get("from_step"), **more)


def _question(session: Session, subject: str) -> str:
    run = queries.get(session, subject)
    return (run.message or "") if run.reason == "question" else ""


def _answering(session: Session, run: str) -> Fields:
    return [Field("question", "The question", "shown", value=_question(session, run)), REASON]


def _answer(session: Session, run: str, question: str | None, **more: Any) -> Run:
    # While the form was open, someone else may have answered and the chain gone on to another.
    if (asked := _question(session, run)) and asked.split() != (question or "").split():
        raise StateError(f"run {run} now asks something else")
    return repair.answer(session, run, **more)


def _releasing(session: Session, run: str) -> Fields:
    return [REASON._replace(required=queries.get(session, run).reason == "blackout")]


def _finish(session: Session, run: str, failed: bool, **more: Any) -> Run:
    return repair.finish(session, run, ok=not failed, **more)


ACTIONS = {
    "submit": Action(
        submitting.submit,
        "Submit",
        "Submit {}",
        "",
        "Submitted",
        _submission,
        "primary",
        call=_submit,
        leads_to="/runs/{0.id}",
    ),
    "yes": Action(
        repair.answer,
        "Answer yes",
        "Answer yes to run {}",
        "The chain goes on.",
        "Answered",
        _answering,
        tone="primary",
        call=partial(_answer, yes=True),
    ),
    "no": Action(
        repair.answer,
        "Answer no",
        "Answer no to run {}",
        "The step fails or, if the question is about a restart, the chain does.",
        "Answered",
        _answering,
        call=partial(_answer, yes=False),
    ),
    "hold": Action(
        control.hold,
        "Hold",
        "Hold run {}",
        "Nothing more of it starts until it is released.",
        "Held",
    ),
    "release": Action(
        control.release,
        "Release",
        "Release run {}",
        "A run that is held back goes on. One that has ended gives up its locks.",
        "Released",
        _releasing,
    ),
    "finish": Action(
        repair.finish,
        "Finish",
        "Finish run {}",
        "Say that its outside work is over.",
        "Finished",
        [Field("failed", "The work failed", "check"), _OUTPUTS, REASON],
        call=_finish,
    ),
    "cancel": Action(
        control.cancel,
        "Cancel run",
        "Cancel run {}",
        "If it has started, it is asked to stop.",
        "Asked to stop",
    ),
    "kill": Action(
        control.kill,
        "Kill",
        "Kill run {}",
        "Its processes are ended, by force after 5 seconds.",
        "Being killed",
        tone="danger",
    ),
    "rerun": Action(
        repair.rerun,
        "Rerun",
        "Rerun run {}",
        "A new run does its work again, for the same business date.",
        "Rerun",
        _rerunning,
        call=_rerun,
        leads_to="/runs/{0.id}",
    ),
    "set-ok": Action(
        repair.set_ok,
        "Set OK",
        "Set run {} OK",
        "It counts as succeeded and is marked as forced. A chain that it failed goes on.",
        "Forced",
        [REASON._replace(required=True), _OUTPUTS],
    ),
    "remove": Action(
        control.remove,
        "Remove",
        "Remove run {}",
        "It is erased for good, with its children and logs.",
        "Removed",
        tone="danger",
        call=lambda session, run, reason: control.remove(session, [run], reason),
        leads_to="/runs",
    ),
}


def fitting(run: Run) -> list[str]:
    """The buttons that are worth showing. The operations have the last word."""
    if run.ended:
        broken = run.status in UNSUCCESSFUL
        shown = {
            "rerun": not (broken and run.rerun),
            "set-ok": broken and not run.rerun,
            "release": run.in_doubt,
            "remove": run.parent is None,
        }
    else:
        pausable = run.steps is not None or (run.external is not None and run.external.can_suspend)
        unstarted = run.status != "running" and run.reason not in ("children", "external")
        shown = {
            "release": run.status == "held"
            or run.reason == "blackout"
            or run.phase == "start_error",
            "finish": run.reason == "external",
            "hold": run.status != "held" and (pausable or unstarted),
            "cancel": True,
            "kill": run.started is not None,
        }
    return [name for name, fits in shown.items() if fits]
