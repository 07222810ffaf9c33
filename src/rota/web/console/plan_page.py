"""A month of firings, with its holidays and blackouts."""

import calendar
from collections import Counter
from dataclasses import dataclass, field
from datetime import date, timedelta

from fastapi import APIRouter, Request, Response

from rota.errors import InvalidError, NotFoundError
from rota.model.planning import check_period
from rota.model.views import Closures, Plan, Planned
from rota.operations import planning
from rota.timing.moments import parse_date
from rota.web.console.paging import paged
from rota.web.console.rendering import Visit, render
from rota.web.console.visits import Visitor

_LINES = 4  # in a day's cell

router = APIRouter()


@dataclass
class Day:
    date: date
    holidays: dict[str, list[str]] = field(default_factory=dict)  # with the calendars of each
    blackouts: dict[str, None] = field(default_factory=dict)
    firings: list[Planned] = field(default_factory=list)

    def lines(self, usual: Counter[str]) -> tuple[list[tuple[str, str, int]], int]:
        """What is unusual comes first: what does not run, then what runs on few days."""
        counts = Counter((each.outcome, each.job) for each in self.firings)
        ranked = sorted(counts, key=lambda key: (key[0] == "run", usual[key[1]]))
        return [(*key, counts[key]) for key in ranked[:_LINES]], max(0, len(ranked) - _LINES)


@router.get("/plan")
def plan(
    request: Request, session: Visitor, month: str = "", day: str = "", job: str = "", page: int = 1
) -> Response:
    visit = Visit(request)
    chosen = parse_date(day) if day else None
    first = (parse_date(f"{month}-01") if month else chosen or visit.today).replace(day=1)
    check_period(first, first)
    weeks = calendar.Calendar().monthdatescalendar(first.year, first.month)
    days = {each: Day(each) for week in weeks for each in week if each.month == first.month}
    try:
        found, refusal = planning.plan(session, first, max(days), job=job.strip() or None), None
    except (InvalidError, NotFoundError) as error:
        found, refusal = Plan([], []), error
    for each in found.firings:
        days[each.time.date()].firings.append(each)
    _mark(days, planning.closures(session, first, max(days)))
    listed = days[chosen].firings if chosen in days else []
    return render(
        request,
        "plan",
        first=first,
        around=[f"{each:%Y-%m}" for each in (first - timedelta(1), max(days) + timedelta(1))],
        weeks=[[days.get(each) for each in week] for week in weeks],
        usual=Counter(each.job for each in found.firings),
        chosen=days.get(chosen or date.min),
        firings=paged(listed, "", page, lambda _: ""),
        warnings=found.warnings,
        refusal=refusal,
    )


def _mark(days: dict[date, Day], closures: Closures) -> None:
    for holiday in closures.holidays:
        days[holiday.date].holidays.setdefault(holiday.name, []).append(holiday.calendar)
    for window in closures.windows:
        first, last = window.start.date(), (window.end - timedelta(microseconds=1)).date()
        for each in (day for day in days.values() if first <= day.date <= last):
            each.blackouts[window.blackout] = None
