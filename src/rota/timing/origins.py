"""Where the firings of rules with offsets come from.

"last business day of month at 22:00 + 2 business days" fires in February for January's month-end.
The period that such a firing belongs to is that of its origin, the date before the offsets.
"""

from collections.abc import Sequence
from datetime import date, datetime, time
from zoneinfo import ZoneInfo

from rota.timing.calendars import BusinessDays
from rota.timing.clock_changes import place
from rota.timing.offsets import Shift, split_offsets
from rota.timing.patterns import LAST_DAY
from rota.timing.rules import parse_rules
from rota.timing.ticks import TICK


class Origins:
    """For rules that all have the same offsets. It takes and gives business dates."""

    def __init__(
        self,
        texts: Sequence[str],
        zone: ZoneInfo,
        start: float,
        calendar: BusinessDays,
        date_offset: int,
    ) -> None:
        _, offsets = split_offsets(texts[0])
        self._rule = parse_rules([split_offsets(each)[0] for each in texts], zone, start, calendar)
        self._shift, self._zone, self._date_offset = Shift(offsets, calendar), zone, date_offset
        # "+ 1 day" with a date_offset of -1 gives the rule's own day back, so the two cancel. What
        # is left of date_offset moves the origin, as it would move a rule that has no offsets.
        plain = sum(each.direction * each.days for each in offsets if not each.business)
        self._lag = sorted([0, date_offset + plain, date_offset])[1]

    def origin_of(self, day: date) -> date:
        """The first origin that lands on this date, or the date itself if none does."""
        sources = self._shift.sources(day.toordinal() - self._date_offset)
        found = self._first_from(sources.start) if sources else None
        return _date(found + self._lag) if found is not None and found in sources else day

    def first_origin(self, day: date) -> date:
        """No origin before this one lands on the date or after it."""
        return _date(self._shift.first_source(day.toordinal() - self._date_offset) + self._lag)

    def first_landing(self, origin: date) -> date | None:
        """The date of the first firing whose origin is this one or a later one."""
        first = max(origin.toordinal() - self._lag, self._shift.first_source(1))
        source = self._first_from(first)
        landing = None if source is None else self._shift.landing(source)
        return None if landing is None else _date(landing + self._date_offset)

    def _first_from(self, ordinal: int) -> int | None:
        midnight = place(datetime.combine(_date(ordinal), time()), self._zone).timestamp()
        found = self._rule.next_after(midnight - TICK)
        return None if found is None else datetime.fromtimestamp(found, self._zone).toordinal()


def _date(ordinal: int) -> date:
    """It stays a few days clear of the ends, where no time zone could be applied."""
    return date.fromordinal(max(4, min(ordinal, LAST_DAY)))
