"""The holidays of countries and markets, from the `holidays` package."""

import warnings
from datetime import date
from functools import lru_cache

import holidays

from rota.errors import InvalidError, did_you_mean
from rota.timing.calendars import BusinessDays

_FIRST_YEAR, _LAST_YEAR = 1990, 2100


@lru_cache(maxsize=64)
def holidays_of(code: str) -> BusinessDays:
    """`code` is a country (`DE`), a part of one (`GB-ENG`) or a market (`NYSE`)."""
    entity = _entity(code.strip().upper())
    last = min(_LAST_YEAR, entity.end_year)
    for year in range(max(_FIRST_YEAR, entity.start_year), last + 1):
        # For years whose movable feasts it does not know, it warns and gives only a part.
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            entity.get(date(year, 1, 1))
        if year > 2025 and any(each.category is UserWarning for each in caught):
            last = year - 1
            break
    closed = {day: name for day, name in sorted(entity.items()) if day.year <= last}
    workdays = frozenset(entity.weekend_workdays)
    return BusinessDays(frozenset(entity.weekend), closed, workdays, date(last, 12, 31))


def _entity(code: str) -> holidays.HolidayBase:
    if code in holidays.list_supported_financial():
        return holidays.financial_holidays(code, language="en_US")
    countries = holidays.list_supported_countries()
    country, _, part = code.partition("-")
    if country not in countries:
        known = [*countries, *holidays.list_supported_financial()]
        raise InvalidError(
            f"no holidays are known for {code!r:.40}. Use a country's code (DE), a part of one "
            f"(GB-ENG) or a market (NYSE).{did_you_mean(code, known)}"
        )
    parts = {name.upper(): name for name in countries[country]}
    if part and part not in parts:
        raise InvalidError(f"{country} has no part {part!r}. It has {', '.join(parts) or 'none'}.")
    # The language is fixed, or else the names would follow the locale of whoever applies.
    return holidays.country_holidays(country, subdiv=parts.get(part), language="en_US")
