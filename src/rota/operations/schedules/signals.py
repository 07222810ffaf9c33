"""Sends a signal, or tells what sending it would do."""

from collections.abc import Sequence
from datetime import date as Date

from rota.engine.after_end import conclude
from rota.engine.change import Change
from rota.engine.schedules import send_signal
from rota.errors import did_you_mean
from rota.model.listing import some_of
from rota.model.runs import RunRow
from rota.model.views import Signaled
from rota.model.views.signals import Reached, SignalPreview
from rota.operations.access import OWNERS, allows
from rota.operations.arguments import printable
from rota.operations.schedules.changes import reach
from rota.operations.session import Session, isolating
from rota.store import definitions, schedules, signals
from rota.timing.moments import parse_date


@allows(OWNERS)
@isolating
def send(
    session: Session,
    name: str,
    date: Date | str | None = None,
    to: Sequence[str] = (),
    reason: str | None = None,
) -> Signaled:
    session.require_signal(name)
    day = None if date is None else parse_date(date)
    with session.change() as change:
        heard, reached, warnings = _send(session, change, name, day, to, reason)
    return Signaled(name, day, heard, [run.id for run in reached], warnings)


@allows(OWNERS)
@isolating
def preview(
    session: Session, name: str, date: Date | str | None = None, to: Sequence[str] = ()
) -> SignalPreview:
    """Nothing is sent or kept."""
    session.require_signal(name)
    day = None if date is None else parse_date(date)
    with session.change(dry_run=True) as change:
        waiting = {run.id for run in signals.waiting(change.tx, printable(name))}
        heard, reached, warnings = _send(session, change, name, day, to, None)
        conclude(change)
    runs = [
        Reached(
            run=run.id if run.id in waiting else None,
            job=run.job,
            date=Date.fromisoformat(run.date),
            status=run.status,
            reason=run.reason,
        )
        for run in reached
    ]
    return SignalPreview(runs, heard, warnings)


def _send(
    session: Session,
    change: Change,
    name: str,
    day: Date | None,
    to: Sequence[str],
    reason: str | None,
) -> tuple[list[str], list[RunRow], list[str]]:
    """Of what the session may see: the schedules that heard it, the runs it reached, warnings."""
    chosen = [printable(each) for each in ([to] if isinstance(to, str) else to)]
    if session.owner:
        for each in chosen:
            reach(session, change, each)
    waiting = [] if chosen else signals.waiting(change.tx, printable(name))
    dates = sorted({run.date for run in waiting if session.owner in (None, run.owner)})
    heard, reached = send_signal.send(change, name, day.isoformat() if day else "", chosen, reason)
    warnings = []
    if day is None and len(dates) > 1:
        warnings.append(
            f"with no date, it counts for the runs of {len(dates)} dates: {some_of(dates)}"
        )
    elif day is not None and dates and day.isoformat() not in dates:
        warnings.append(f"no run waits for it on {day}; those that wait are for {some_of(dates)}")
    elif not (heard or reached or session.owner):
        warnings += _slips(change, name)
    own = {
        each.name
        for each in schedules.named(change.tx, ["", *heard])
        if session.owner in (None, each.owner)
    }
    visible = [run for run in reached if session.owner in (None, run.owner)]
    return [each for each in heard if each in own], visible, warnings


def _slips(change: Change, name: str) -> list[str]:
    """A signal may come before whatever will wait for it, so a strange name is no error."""
    wanted = signals.every_wanted(change.tx)
    hint = "" if name in wanted else did_you_mean(name, wanted)
    if not hint or definitions.having(change.tx, "job", "signal", name):
        return []
    return [f'no definition names the signal "{name}".{hint}']
