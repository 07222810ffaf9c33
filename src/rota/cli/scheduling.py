"""Commands that change schedules and blackouts at run time, and send signals."""

from collections.abc import Callable, Sequence
from typing import Any

import click

from rota.cli import text
from rota.cli.inspecting import schedule_table
from rota.cli.options import (
    client,
    complete_job,
    complete_schedule,
    params_option,
    reason_option,
    report,
    reporting,
    warn,
)
from rota.model.views import BlackoutView, ScheduleView
from rota.model.views.signals import SignalPreview

_name = click.argument("name", shell_complete=complete_schedule)
_Decorator = Callable[[Any], Any]


def _keys(single: dict[str, str], repeated: dict[str, str]) -> _Decorator:
    """An option for each key of a definition, with the same name."""

    def decorate(command: Any) -> Any:
        for key, metavar in reversed([*repeated.items(), *single.items()]):
            command = click.option(f"--{key}", metavar=metavar, multiple=key in repeated)(command)
        return command

    return decorate


_schedule_keys = _keys(
    {
        "trigger": "CONDITION",
        "description": "TEXT",
        "timezone": "ZONE",
        "start": "TIME",
        "end": "TIME",
        "count": "N",
        "date-offset": "DAYS",
        "calendar": "NAME",
        "on-holiday": "skip|run|next|previous",
        "overlap": "skip|queue|allow",
        "missed": "latest|all|skip",
        "too-late": "DURATION",
        "retries": "N",
        "retry-delay": "DURATION",
        "keep": "DURATION",
        "log-level": "LEVEL",
    },
    {"when": "RULE"},
)
_blackout_keys = _keys(
    {"lasts": "DURATION", "from": "TIME", "to": "TIME", "then": "skip|defer"}
    | {"timezone": "ZONE", "calendar": "NAME", "description": "TEXT"},
    {"starts": "RULE", "jobs": "GLOB"},
)


def _given(keys: dict[str, Any]) -> dict[str, Any]:
    """An empty value takes the key away."""
    present = {key: value for key, value in keys.items() if value not in (None, (), {})}
    return {key: None if value in ("", ("",)) else value for key, value in present.items()}


def _tell(view: ScheduleView) -> None:
    warn(view.warnings)
    filters = [
        f"except from {each['from']} to {each['to']}" for each in view.definition.get("except", ())
    ]
    report(view, lambda: "\n".join([schedule_table([view]), *filters]))


@click.command()
@_name
@reason_option
@reporting
def pause(name: str, reason: str | None) -> None:
    """Skip a schedule's firings until it is resumed. Its started runs go on."""
    _tell(client().pause(name, reason))


@click.command()
@_name
@click.option("--replay", is_flag=True, help="Run once now, if the pause skipped any firing.")
@reason_option
@reporting
def resume(name: str, replay: bool, reason: str | None) -> None:
    """Let a paused schedule fire again."""
    _tell(client().resume(name, reason, replay=replay))


@click.command()
@click.argument("name")
@click.option("--date", help="The business date that it is for.  [default: any]")
@click.option("--to", multiple=True, metavar="SCHEDULE", help="Only to this schedule's trigger.")
@click.option("--dry-run", is_flag=True, help="Only list the runs that it would release or make.")
@reason_option
@reporting
def signal(
    name: str, date: str | None, to: tuple[str, ...], dry_run: bool, reason: str | None
) -> None:
    """Send a signal to the triggers and runs that wait for it."""
    if dry_run:
        preview = client().preview_signal(name, date, to=to)
        warn(preview.warnings)
        report(preview, lambda: _preview_text(preview))
        return
    sent = client().signal(name, date, to=to, reason=reason)
    warn(sent.warnings)
    heard = f"Heard by {', '.join(sent.schedules)}. " * bool(sent.schedules)
    runs = f"Made or released run {', '.join(map(str, sent.runs))}." * bool(sent.runs)
    report(sent, lambda: (heard + runs).strip() or "Nothing waits for it yet; it is kept.")


def _preview_text(preview: SignalPreview) -> str:
    rows = [[run.run or "new", run.job, run.date, run.status, run.reason] for run in preview.runs]
    header = ["RUN", "JOB", "DATE", "WOULD BE", "REASON"]
    lines = [text.table(header, rows) if rows else "It would release no run and make none."]
    if preview.schedules:
        lines.append(f"It would be heard by {', '.join(preview.schedules)}.")
    return "\n".join([*lines, "Nothing was sent."])


@click.command("log-level")
@click.argument("job", shell_complete=complete_job)
@click.argument("level", required=False)
@reporting
def log_level(job: str, level: str | None) -> None:
    """Show or set a job's log level: debug, info, warning, error or off."""
    from rota.model.jobs import Job

    site = client()
    view = site.set_log_level(job, level) if level else site.job_versions(job)[-1]
    found = Job.value_in(view.definition, "log_level")
    report(found, lambda: found)


@click.group()
def schedule() -> None:
    """Add, change and remove schedules at run time. Options are the keys of YAML."""


@schedule.command("add")
@click.argument("job", shell_complete=complete_job)
@click.option("--name", help="[default: the job's, with a random ending]")
@_schedule_keys
@params_option
@click.option("--paused", is_flag=True, default=None)
@reporting
def add_schedule(job: str, **keys: Any) -> None:
    """Add a schedule, in UTC unless told."""
    _tell(client().add_schedule(job, **_given(keys)))


@schedule.command("show")
@_name
@reporting
def show_schedule(name: str) -> None:
    """Show one schedule."""
    _tell(client().get_schedule(name))


@schedule.command("change")
@_name
@_schedule_keys
@params_option
@reporting
def change_schedule(name: str, **keys: Any) -> None:
    """Set some of a schedule's keys. An empty value takes one away."""
    _tell(client().change_schedule(name, **_given(keys)))


@schedule.command("except")
@_name
@click.option("--add", nargs=2, multiple=True, metavar="FROM TO")
@click.option("--remove", nargs=2, multiple=True, metavar="FROM TO")
@click.option("--clear", is_flag=True, help="Keep only those that are added now.")
@reporting
def filters(name: str, add: Sequence[Any], remove: Sequence[Any], clear: bool) -> None:
    """Change the ranges of time in which a schedule's firings are filtered out."""
    added, removed = ([{"from": a, "to": b} for a, b in given] for given in (add, remove))
    if clear:
        _tell(client().change_schedule(name, except_=added or None))
    else:
        _tell(client().change_filters(name, add=added, remove=removed))


@schedule.command("remove")
@_name
@reporting
def remove_schedule(name: str) -> None:
    """Remove a schedule. Its started runs go on."""
    client().remove_schedule(name)
    report(None, lambda: f"Removed the schedule {name}.")


@click.group()
def blackout() -> None:
    """Add, change, list and remove blackouts. Options are the keys of YAML."""


def _blackout_table(found: Sequence[BlackoutView]) -> str:
    from rota.model.blackouts import Blackout

    rows = []
    for each in found:
        if each.unreadable:
            rows.append([each.name, f"unreadable: {each.unreadable}", "", "", "", ""])
            continue
        keys = each.definition
        start = "; ".join(keys.get("starts", ())) or keys["from"]
        window = f"{start} for {keys['lasts']}" if keys.get("lasts") else f"{start} to {keys['to']}"
        then, jobs = Blackout.value_in(keys, "then"), " ".join(Blackout.value_in(keys, "jobs"))
        now = "in force" if each.active else ""
        rows.append([each.name, window, then, jobs, now, text.zoned(each.next)])
    return text.table(["BLACKOUT", "WINDOW", "THEN", "JOBS", "NOW", "NEXT"], rows)


@blackout.command("list")
@reporting
def list_blackouts() -> None:
    """List the blackouts."""
    found = client().blackouts()
    report(found, lambda: _blackout_table(found) if found else "No blackouts.")


@blackout.command("add")
@click.argument("name")
@_blackout_keys
@reporting
def add_blackout(name: str, **keys: Any) -> None:
    """Add one with --starts and --lasts, or with --from and --to."""
    made = client().add_blackout(name, **_given(keys))
    report(made, lambda: _blackout_table([made]))


@blackout.command("change")
@click.argument("name")
@_blackout_keys
@reporting
def change_blackout(name: str, **keys: Any) -> None:
    """Set some of a blackout's keys."""
    made = client().change_blackout(name, **_given(keys))
    report(made, lambda: _blackout_table([made]))


@blackout.command("remove")
@click.argument("name")
@reporting
def remove_blackout(name: str) -> None:
    """Remove a blackout. Runs that waited for it go on."""
    client().remove_blackout(name)
    report(None, lambda: f"Removed the blackout {name}.")


COMMANDS = [pause, resume, signal, schedule, blackout, log_level]
