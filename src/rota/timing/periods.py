"""The periods of a calendar."""

from datetime import date, timedelta
from typing import Literal

from rota.timing.calendars import MONDAY_TO_FRIDAY, BusinessDays

Period = Literal["date", "week", "month", "quarter", "year"]

_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}


def first_day(period: Period, day: date, calendar: BusinessDays = MONDAY_TO_FRIDAY) -> date:
    """Of the period that the day lies in."""
    if period == "date":
        return day
    if period == "week":
        return calendar.first_of_week(day)
    return date(day.year, day.month - (day.month - 1) % _MONTHS_IN[period], 1)


def last_day(period: Period, first: date) -> date:
    """Of the period that begins on this day."""
    if period in ("date", "week"):
        return first + timedelta(0 if period == "date" else 6)
    years, month = divmod(first.month - 1 + _MONTHS_IN[period], 12)
    return date(first.year + years, month + 1, 1) - timedelta(1)
