"""Turns the command that an explanation advises into a button or a link."""

import shlex
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote, urlencode

from rota.errors import NotFoundError
from rota.operations.access import OPERATORS
from rota.operations.runs import allowed
from rota.operations.runs.find import RunRef
from rota.operations.session import Session
from rota.web.console.actions.on_runs import buttons


class Offer(NamedTuple):
    label: str
    action: str | None = None  # with its `subject`; or else it is a link to `path`
    subject: str = ""
    path: str = ""
    values: dict[str, str] = {}  # with which its form begins


_ON_DATES = {
    "start": "Start now",
    "skip": "Skip the date",
    "bypass": "Bypass",
    "release": "Take back its orders",
}
_ON_RUNS = {
    "release": "Release",
    "rerun": "Rerun",
    "finish": "Finish",
    "cancel": "Cancel run",
    "set-ok": "Set OK",
}
_ANSWERS = {"yes": "Answer yes", "no": "Answer no"}


def date_link(job: str, day: object) -> str:
    return f"/day/{day}/{quote(job.partition('/')[0])}"


def offers(remedy: str | None) -> list[Offer]:
    """It is empty where only a shell will do, as for starting a node."""
    return [each for part in (remedy or "").split("   or   ") for each in _offers(part)]


def open_to(session: Session, found: list[Offer]) -> list[Offer]:
    """An action on a run that would be refused gives way to a link to that run."""
    if session.has_role(OPERATORS, for_site=True):
        return found
    kept: list[Offer] = []
    for each in found:
        action = each.action or ""
        if action in _ON_RUNS | _ANSWERS and not may_on_run(session, action, each.subject):
            each = _to_run(each.subject)
        if each not in kept:
            kept.append(each)
    return kept


def may_on_run(session: Session, action: str, run: RunRef) -> bool:
    with suppress(NotFoundError):
        return action in buttons(allowed.of_run(session, run))
    return False


def _to_run(run: str) -> Offer:
    label = f"Go to run #{run}" if run.isdecimal() else f"Go to {run}"
    return Offer(label, subject=run, path=f"/runs/{quote(run)}")


def _to_page(label: str, path: str, **query: str) -> Offer:
    return Offer(label, path=f"{path}?{urlencode(query)}")


def _offers(command: str) -> list[Offer]:
    try:
        words = shlex.split(command)
    except ValueError:
        return []
    match words[1:]:
        case ["why" | "show", run] | ["logs", "-f", run] if run.isdecimal():
            return [_to_run(run)]
        case ["why", job, "--date", day]:
            return [Offer(f"Go to {job}", path=date_link(job, day))]
        case ["signal", name, "--date", day]:
            return [Offer(f"Send {name}", "signal", name, values={"date": day})]
        case ["waive", subject, condition, *_]:
            return [Offer("Waive", "date-waive", subject, values={"condition": condition})]
        case ["release", "--queue", queue]:
            return [Offer("Release the queue", "release-queue", queue)]
        case ["resume", schedule]:
            return [Offer(f"Resume {schedule}", "resume", schedule)]
        case ["answer", run, *_]:
            return [Offer(label, answer, run) for answer, label in _ANSWERS.items()]
        case ["submit", job, "--date", day]:
            return [Offer("Submit", "submit", job, values={"date": day})]
        case ["backfill", job, "--from", first, "--to", last]:
            return [Offer("Backfill", "backfill", job, values={"first": first, "last": last})]
        case [verb, subject, *_] if verb in _ON_DATES and "@" in subject:
            return [Offer(_ON_DATES[verb], f"date-{verb}", subject)]
        case [verb, run, *_] if verb in _ON_RUNS:
            # The page may have a button of the same name for its own run.
            which = f" #{run}" if run.isdecimal() else ""
            return [Offer(_ON_RUNS[verb] + which, verb, run)]
        case ["locks"]:
            return [Offer("See the locks and queues", path="/locks")]
        case ["events", "--type", kind]:
            return [_to_page("See those events", "/audit", type=kind, all="on")]
        case ["runs", "--job", job, "--date", day]:
            return [_to_page("See those runs", "/runs", job=job, date=day)]
        case ["plan", "--job", job, "--from", day, *_]:
            return [_to_page("See the plan", "/plan", job=job, day=day)]
        case ["serve", *_] | ["serve,", *_]:
            return [Offer("See the nodes", path="/nodes")]
    return []
