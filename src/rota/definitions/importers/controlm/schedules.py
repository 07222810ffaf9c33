"""A job's days and window as schedules. The order date is the business date."""

import re
from datetime import date, datetime, time, timedelta
from typing import Any

from rota.definitions.importers.controlm.calendars import Calendars
from rota.definitions.importers.controlm.catalog import Item
from rota.definitions.importers.controlm.day_plans import Plan
from rota.definitions.importers.controlm.windows import Window
from rota.definitions.importers.document import Reason
from rota.definitions.importers.rules import DAY, one_or_more
from rota.model.schedules import MAX_RULES
from rota.timing.durations import format_duration

_FEW = 4  # times of day


def add_schedules(
    item: Item, plan: Plan, window: Window, new_day: int, calendars: Calendars
) -> None:
    """What starts after midnight belongs to the day before, so it has a schedule of its own."""
    plan = plan.for_many_times() if len(window.starts) > _FEW else plan
    shared = _bounds(item, new_day) | _policy(item, window, plan)
    for days_on in (0, 1):
        walls = (new_day + start for start in window.starts)
        if not (minutes := [wall % DAY for wall in walls if wall // DAY == days_on]):
            continue
        rules = [
            rule + plan.offsets for pattern in plan.patterns for rule in pattern.rules(minutes)
        ]
        if len(rules) > MAX_RULES:
            item.doubt(Reason.TIMES, f"only the first {MAX_RULES} rules for its days are kept")
        is_moved = days_on and not all(rule.endswith(" * * *") for rule in rules)
        schedule: dict[str, Any] = {
            "when": one_or_more(
                [f"{rule} + 1 day" if is_moved else rule for rule in rules[:MAX_RULES]]
            )
        }
        if days_on:
            schedule["date_offset"] = -1
        if plan.calendar:
            schedule["calendar"] = calendars.name_for(plan.calendar, plan.remark)
        if plan.filters and is_moved:
            schedule["on_holiday"] = "skip"
        item.keys.schedules.append(schedule | shared)


def _policy(item: Item, window: Window, plan: Plan) -> dict[str, Any]:
    is_watcher = any("file" in wait for wait in item.keys.get("wait_for", ()))
    # Each day's job stands by itself in Control-M, but a cycle never starts before the last ends.
    keys: dict[str, Any] = {
        "overlap": "skip" if item.cycles else "allow" if is_watcher else "queue"
    }
    if item.element.is_on("RETRO") and not item.cycles:
        return keys | {"missed": "all"}
    if plan.calendar:
        keys["missed"] = "latest"
    # A watcher has started while it waits for its file, so its window no longer counts.
    if window.lasts and not is_watcher:
        # A cycle that is still waiting makes way for the next.
        waits = item.cycles and item.element.all("INCOND")
        keys["too_late"] = format_duration(window.lasts * 60 - (1 if waits else 0))
    return keys


def _bounds(item: Item, new_day: int) -> dict[str, Any]:
    def begins(day: date, less: int = 0) -> str:
        return f"{datetime.combine(day, time()) + timedelta(minutes=new_day - less):%Y-%m-%d %H:%M}"

    firsts, lasts, gaps = [], [], []
    for scope in item.scopes:
        first, last = (_date(item, scope, key) for key in ("ACTIVE_FROM", "ACTIVE_TILL"))
        if scope.element.is_on("INACTIVE") and first and last and first <= last:
            gaps.append({"from": begins(first), "to": begins(last + timedelta(1))})
        elif scope.element.is_on("INACTIVE") and (first or last):
            item.doubt(Reason.TIMES, "its inactive period is left out: it lacks a start or an end")
        elif first and last and last < first:
            # Dates in the wrong order mean that it rests between them.
            if first - last > timedelta(1):
                gaps.append({"from": begins(last + timedelta(1)), "to": begins(first)})
        else:
            firsts += [begins(first)] if first else []
            lasts += [begins(last + timedelta(1), less=1)] if last else []
    bounds = {"start": max(firsts, default=""), "end": min(lasts, default=""), "except": gaps}
    if firsts and lasts and max(firsts) > min(lasts):
        item.doubt(Reason.TIMES, "it and its folder are never active on the same date")
        return {}
    return {key: value for key, value in bounds.items() if value}


def _date(item: Item, scope: Item, key: str) -> date | None:
    if not (text := scope.element[key]):
        return None
    try:
        found = date.fromisoformat(re.sub("[/.]", "-", text))
    except ValueError:
        item.doubt(
            Reason.UNREADABLE, f'{key}="{text:.40}" is left out: it is no date like 20271231'
        )
        return None
    # Sites write years such as 9999 for "never".
    return found if 1970 < found.year < 2200 else None
