"""Accounts for every firing that is due, however long no node was there."""

from itertools import groupby

from rota.model.timetable import Firing, Timetable
from rota.timing.rules import Rule, last_until, nth_after
from rota.timing.ticks import TICK

GRACE = 60.0  # a firing that no node took within this long was missed
MAX_CATCH_UP = 1000


def due_firings(timetable: Timetable, after: float, now: float, left: int | None) -> list[Firing]:
    """The firings after `after`, of which at most `left` remain. It takes bounded time."""
    rule, first, until = timetable.rule, timetable.next_after(after), now
    if first is None or first > now or left == 0:
        return []
    left = 1 if timetable.delay else left
    if left is not None and rule.count_between(after, now) > left:
        until = first if left == 1 else nth_after(rule, after, now, left)
    if now - first <= GRACE:
        return list(timetable.between(first - TICK, until))
    schedule = timetable.schedule
    policy = schedule.on_missed
    # Only where firings can differ from each other is it worth looking at each.
    looks = MAX_CATCH_UP if policy == "all" or schedule.calendar or schedule.except_ else 1
    cut = _before_last(rule, after, until, looks)
    firings = list(timetable.between(cut, until))
    if policy == "all":
        firings = [each._replace(caught_up=True) for each in firings]
    else:
        latest = next((each for each in reversed(firings) if not each.skip), None)
        kept = latest if latest and (policy == "latest" or now - latest.time <= GRACE) else None
        firings = [f if f.skip or f is kept else f._replace(skip="missed") for f in firings]
    if (last := last_until(rule, after, cut)) is not None:
        older = Firing(last, timetable.firing(last).date, "missed", since=first)
        firings.insert(0, older._replace(series=rule.count_between(after, cut)))
    return firings


def gathered(firings: list[Firing]) -> list[Firing]:
    """Firings in a row that are skipped for one cause share a record."""
    found: list[Firing] = []
    for (skip, _), group in groupby(firings, lambda each: (each.skip, each.detail)):
        row = list(group)
        if skip is None or len(row) == 1:
            found += row
        else:
            total = sum(each.series for each in row)
            found.append(row[-1]._replace(series=total, since=row[0].since or row[0].time))
    return found


def _before_last(rule: Rule, after: float, until: float, count: int) -> float:
    """An instant with at most `count` firings from it to `until`, and as many as there can be."""
    if count == 1:
        return (last_until(rule, after, until) or until) - TICK
    span = 60.0
    while until - span > after and rule.count_between(until - span, until) <= count:
        span *= 2
    low = max(after, until - span)
    extra = rule.count_between(low, until) - count
    return low if extra <= 0 else nth_after(rule, low, until, extra)
