"""Turns the command that an explanation advises into a button or a link."""

import shlex
from typing import NamedTuple
from urllib.parse import quote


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
    "release": "Take back the order",
}
_ON_RUNS = {"release": "Release", "rerun": "Rerun", "finish": "Finish", "cancel": "Cancel run"}


def date_link(job: str, day: object) -> str:
    return f"/day/{day}/{quote(job.partition('/')[0])}"


def offers(remedy: str | None) -> list[Offer]:
    """It is empty where only a shell will do, as for starting a node."""
    return [each for part in (remedy or "").split("   or   ") for each in _offers(part)]


def _offers(command: str) -> list[Offer]:
    try:
        words = shlex.split(command)
    except ValueError:
        return []
    match words[1:]:
        case ["why" | "show", run] | ["logs", "-f", run] if run.isdecimal():
            return [Offer(f"Go to run #{run}", path=f"/runs/{run}")]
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
            return [Offer("Answer yes", "yes", run), Offer("Answer no", "no", run)]
        case ["submit", job, "--date", day]:
            return [Offer("Submit", "submit", job, values={"date": day})]
        case ["backfill", job, "--from", first, "--to", last]:
            return [Offer("Backfill", "backfill", job, values={"first": first, "last": last})]
        case [verb, subject, *_] if verb in _ON_DATES and "@" in subject:
            return [Offer(_ON_DATES[verb], f"date-{verb}", subject)]
        case [verb, run, *_] if verb in _ON_RUNS:
            return [Offer(_ON_RUNS[verb], verb, run)]
        case ["serve", *_] | ["serve,", *_]:
            return [Offer("See the nodes", path="/nodes")]
    return []
