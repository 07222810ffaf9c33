"""A month as a calendar shows it."""

import calendar
from datetime import date, timedelta
from typing import NamedTuple

from rota.model.planning import check_period
from rota.timing.moments import parse_date


class Month(NamedTuple):
    first: date
    last: date
    weeks: list[list[date]]  # whole ones, with days of the months beside it
    around: list[str]  # the month before and the month after, as YYYY-MM


def month_of(given: str | None, otherwise: date) -> Month:
    """`given` is YYYY-MM. With none, it is the month of `otherwise`."""
    first = (parse_date(f"{given}-01") if given else otherwise).replace(day=1)
    check_period(first, first)
    last = first.replace(day=calendar.monthrange(first.year, first.month)[1])
    weeks = calendar.Calendar().monthdatescalendar(first.year, first.month)
    around = [f"{each:%Y-%m}" for each in (first - timedelta(1), last + timedelta(1))]
    return Month(first, last, weeks, around)
