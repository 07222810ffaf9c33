"""A month of firings, with its holidays and blackouts."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any

from fastapi import APIRouter, Request, Response

from rota.errors import InvalidError, NotFoundError
from rota.model.planning import MAX_FIRINGS
from rota.model.views import Closures
from rota.operations.foresight import plans
from rota.operations.foresight.plans import Summary
from rota.operations.lists import filters
from rota.operations.lists.filters import Filters
from rota.operations.session import Session
from rota.timing.moments import parse_date
from rota.web.console.months import month_of
from rota.web.console.paging import page_of
from rota.web.console.recent import recently
from rota.web.console.rendering import Visit, render
from rota.web.console.visits import Visitor

_LINES = 4  # in a day's cell
_ONE_BY_ONE = 48  # a day's list sums up more like firings in a row than this

router = APIRouter()


@dataclass
class Day:
    date: date
    holidays: dict[str, list[str]] = field(default_factory=dict)  # with the calendars of each
    blackouts: dict[str, None] = field(default_factory=dict)
    firings: Counter[tuple[str, str]] = field(default_factory=Counter)  # by outcome and job

    def lines(self, usual: Counter[str]) -> tuple[list[tuple[str, str, int]], int]:
        """What is unusual comes first: what does not run, then what runs on few days."""
        ranked = sorted(self.firings, key=lambda key: (key[0] == "run", usual[key[1]]))
        shown = [(*key, self.firings[key]) for key in ranked[:_LINES]]
        return shown, len(ranked) - len(shown)


@router.get("/plan")
def plan(
    request: Request, session: Visitor, month: str = "", day: str = "", job: str = "", page: int = 1
) -> Response:
    visit, only = Visit(request), job.strip() or None
    chosen = parse_date(day) if day else None
    first, last, weeks, around = month_of(month, chosen or visit.today)
    days = {each: Day(each) for week in weeks for each in week if each.month == first.month}
    found, refusal = _summary(request, session, (first, last), only, 1)
    usual = Counter[str]()
    for firing, number in found.tallies:
        days[firing.time.date()].firings[firing.outcome, firing.job] += number
        usual[firing.job] += number
    _mark(days, plans.closures(session, first, last), found.blackouts)
    of_day, day_refusal = Summary([], []), None
    if chosen in days:
        # The page of one job lists every firing, if a plan can hold them.
        whole = only and days[chosen].firings.total() <= MAX_FIRINGS
        above = MAX_FIRINGS if whole else _ONE_BY_ONE
        of_day, day_refusal = _summary(request, session, (chosen, chosen), only, above)
    return render(
        request,
        "plan",
        first=first,
        choices=filters.choices(session),
        only={"job": only, **_place(request)},
        around=around,
        weeks=[[days.get(each) for each in week] for week in weeks],
        usual=usual,
        chosen=days.get(chosen or date.min),
        tallies=page_of(of_day.tallies, page),
        left_out_of_day=of_day.left_out,
        warnings=found.warnings,
        left_out=found.left_out,
        refusal=refusal,
        day_refusal=day_refusal,
    )


def _place(request: Request) -> dict[str, Any]:
    visit = Visit(request)
    return {key: visit.given(key) for key in ("team", "tag", "folder")}


def _summary(
    request: Request, session: Session, days: tuple[date, date], job: str | None, above: int
) -> tuple[Summary, str | None]:
    """With the refusal, if there is one. To find that can take as long as a plan does."""

    within = Filters(**_place(request))

    def work_out() -> tuple[Summary, str | None]:
        try:
            return plans.summary(session, *days, job, above, within), None
        except (InvalidError, NotFoundError) as error:
            return Summary([], []), str(error)

    return recently(request, session, ("plan", days, job, above, within), work_out)


def _mark(days: dict[date, Day], closures: Closures, covering: set[str] | None) -> None:
    for holiday in closures.holidays:
        days[holiday.date].holidays.setdefault(holiday.name, []).append(holiday.calendar)
    for window in closures.windows:
        if covering is not None and window.blackout not in covering:
            continue
        first, last = window.start.date(), (window.end - timedelta(microseconds=1)).date()
        for each in (day for day in days.values() if first <= day.date <= last):
            each.blackouts[window.blackout] = None
