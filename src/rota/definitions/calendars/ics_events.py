"""The dates that the events of an iCalendar file cover, by RFC 5545."""

from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Any, NamedTuple

from rota.timing.clock_changes import EPOCH, SECOND
from rota.timing.recurrence import Recurrence
from rota.timing.zones import zone

MAX_DATES = 200_000
_LAST_MOMENT = datetime(2100, 12, 31, 23, 59, 59)
_TIMING = ("DTSTART", "DTEND", "DURATION", "RRULE", "RDATE", "EXDATE", "EXRULE", "RECURRENCE-ID")


class Zones(NamedTuple):
    """Where a time falls on the calendar. Nothing is looked up until a time of day needs it."""

    local: Callable[[], tzinfo]  # for a time in UTC
    for_all: bool  # whether times in other zones are moved to it too


class Occurrence(NamedTuple):
    """Its times are on the clock of the event that it has its details from."""

    event: "Event"
    start: datetime
    length: timedelta


class Event:
    """A VEVENT. It recurs on the clock of its start, so its other times are put on that clock."""

    def __init__(self, component: Any, zones: Zones) -> None:
        for key, problem in component.errors:
            if key is None or key in _TIMING:
                raise ValueError(f"{key or 'a line'} cannot be read: {problem}")
        self.component, self._zones = component, zones
        self.cancelled = str(component.get("STATUS")).upper() == "CANCELLED"
        self.recurs = "RRULE" in component
        # A cancellation need say no more than which occurrence it cancels.
        first = component.get("DTSTART", component.get("RECURRENCE-ID"))
        if first is None:
            raise ValueError("it has no DTSTART")
        self._all_day = not isinstance(first.dt, datetime)
        self._zone: tzinfo | None = getattr(first.dt, "tzinfo", None)
        self.start = self.on_clock(first.dt)
        self.length = timedelta()
        if (end := component.get("DTEND", component.get("DURATION"))) is not None:
            self.length = self._length(self.start, end.dt)

    def on_clock(self, value: date) -> datetime:
        if not isinstance(value, datetime):
            return datetime.combine(value, time())
        if value.tzinfo and self._zone:
            value = value.astimezone(self._zone)
        elif _is_utc(value.tzinfo) and not (self._all_day and _is_edge_of_day(value)):
            value = value.astimezone(self._zones.local())
        return value.replace(tzinfo=None)

    def own_occurrences(self) -> dict[datetime, timedelta]:
        """The length of each by its start, less those that the event itself leaves out."""
        found = {self.start: self.length}
        for rule in every(self.component, "RRULE"):
            found |= dict.fromkeys(self._starts_by(rule, counts_start=True), self.length)
        for value in self._listed("RDATE"):
            if isinstance(value, tuple):  # a period
                start = self.on_clock(value[0])
                found[start] = self._length(start, value[1])
            else:
                found.setdefault(self.on_clock(value), self.length)
        left_out = [each for value in self._listed("EXDATE") for each in self.named(value, found)]
        for rule in every(self.component, "EXRULE"):
            left_out += self._starts_by(rule, counts_start=False)
        for start in left_out:
            found.pop(start, None)
        return found

    def named(self, value: date, starts: dict[datetime, Any]) -> list[datetime]:
        """The occurrences that an exception means. Publishers often give only its day."""
        moment = self.on_clock(value)
        if moment in starts:
            return [moment]
        if not isinstance(value, datetime) and _is_utc(self._zone):
            return [start for start in starts if next(self.dates(start, self.length)) == value]
        if self._all_day or moment.time() == time():
            return [start for start in starts if start.date() == moment.date()]
        return []

    def dates(self, start: datetime, length: timedelta) -> Iterator[date]:
        end = start + length
        # From midnight to midnight is how some publishers write whole days, in any zone.
        whole_days = length and start.time() == time() and _is_edge_of_day(end)
        if self._zone and not whole_days and (self._zones.for_all or _is_utc(self._zone)):
            start, end = (self._locally(each) for each in (start, end))
        # The end is left out. Some publishers make it equal to the start, and mean one day.
        last = max(start, end - SECOND).date()
        return (start.date() + timedelta(n) for n in range((last - start.date()).days + 1))

    def _locally(self, moment: datetime) -> datetime:
        local = moment.replace(tzinfo=self._zone).astimezone(self._zones.local())
        return local.replace(tzinfo=None)

    def _length(self, start: datetime, end: date | timedelta) -> timedelta:
        last = start + end if isinstance(end, timedelta) else self.on_clock(end)
        if last.date() < start.date():
            raise ValueError(f"it ends on {last.date()}, before it begins on {start.date()}")
        return max(last - start, timedelta())

    def _listed(self, key: str) -> list[Any]:
        return [each.dt for line in every(self.component, key) for each in line.dts]

    def _starts_by(self, rule: Any, *, counts_start: bool) -> list[datetime]:
        # Recurrence is given the wall clock alone, so the rule's end is applied here.
        parts = rule.to_ical().decode().split(";")
        text = ";".join(part for part in parts if not part.startswith(("UNTIL=", "COUNT=", "X-")))
        pattern = Recurrence(text, zone("UTC"), (self.start - EPOCH).total_seconds())
        last = min(_LAST_MOMENT, self._until(rule["UNTIL"][0])) if "UNTIL" in rule else _LAST_MOMENT
        pattern.last_wall = (last - EPOCH) // SECOND
        count = rule["COUNT"][0] if "COUNT" in rule else MAX_DATES + 1
        # The start is the first of COUNT occurrences, even if the rule would not give it.
        starts = [self.start] if counts_start else []
        wall = int(pattern.first_wall) + len(starts)
        while len(starts) < count and (found := pattern.first_from(wall)) is not None:
            starts.append(EPOCH + found * SECOND)
            wall = found + 1
            if len(starts) > MAX_DATES:
                raise ValueError(f"it occurs more than {MAX_DATES:,} times")
        return starts

    def _until(self, value: date) -> datetime:
        if value.year > _LAST_MOMENT.year:
            return _LAST_MOMENT
        if isinstance(value, datetime):
            return self.on_clock(value)
        return datetime.combine(value, time(23, 59, 59))


def occurrences(series: Event, changes: Sequence[Event]) -> Iterator[Occurrence]:
    """`changes` have its UID and a RECURRENCE-ID. The occurrence that each names is left out."""
    found = series.own_occurrences()
    replaced: set[datetime] = set()
    onwards: dict[datetime, Event] = {}
    for change in changes:
        target = change.component["RECURRENCE-ID"]
        named = series.named(target.dt, found)
        replaced.update(named)
        if str(target.params.get("RANGE")).upper() == "THISANDFUTURE":
            onwards[min(named, default=series.on_clock(target.dt))] = change
    for start in sorted(found.keys() - replaced):
        since = max((each for each in onwards if each < start), default=None)
        if since is None:
            yield Occurrence(series, start, found[start])
        else:
            change = onwards[since]
            yield Occurrence(change, change.start + (start - since), change.length)


def every(component: Any, key: str) -> list[Any]:
    found = component.get(key, [])
    return found if isinstance(found, list) else [found]


def _is_utc(zone_: tzinfo | None) -> bool:
    return zone_ is not None and zone_.tzname(_LAST_MOMENT) == UTC.tzname(None)


def _is_edge_of_day(moment: datetime) -> bool:
    return moment.time() == time() or moment.time() >= time(23, 59)
