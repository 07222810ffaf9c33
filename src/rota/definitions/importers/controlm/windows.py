"""When in its working day a job may start, and how often. Times are minutes from New Day."""

import re
from itertools import accumulate, pairwise
from typing import NamedTuple

from rota.definitions.importers.controlm.catalog import Item
from rota.definitions.importers.controlm.elements import Element
from rota.definitions.importers.document import Reason
from rota.definitions.importers.rules import DAY

_FOR_EVER = 99
_UNITS = {"M": 1, "H": 60, "D": DAY}


class Window(NamedTuple):
    starts: list[int]
    lasts: int | None  # how long after its time a start may be
    has_time: bool  # or else it begins with the day
    closes: int | None = None  # if it has an end of its own


def clock(text: str) -> int | None:
    """Minutes from midnight. Hours may pass 24."""
    found = re.fullmatch(r"([0-4]?[0-9]):?([0-5][0-9])", text.strip())
    return int(found[1]) * 60 + int(found[2]) if found else None


def number(item: Item, key: str, most: int) -> int:
    text = item.element[key] or "0"
    if re.fullmatch("[0-9]{1,9}", text) and int(text) <= most:
        return int(text)
    item.doubt(Reason.UNREADABLE, f'{key}="{text:.40}" is left out: it is not 0 to {most:,}')
    return 0


def minutes_in(item: Item, text: str) -> int:
    if found := re.fullmatch(r"\+?([0-9]{1,5}) ?([MHD]?)", text.strip().upper() or "0"):
        return int(found[1]) * _UNITS[found[2] or "M"]
    item.doubt(Reason.UNREADABLE, f"the interval `{text:.40}` is not one such as 15M")
    return 0


def window_of(item: Item, new_day: int) -> Window:
    elements = [each.element for each in item.scopes]
    opens = [at for each in elements if (at := _time(item, each, "TIMEFROM", new_day)) is not None]
    closes = [
        at or DAY for each in elements if (at := _time(item, each, "TIMETO", new_day)) is not None
    ]
    start, end = max(opens, default=0), min(closes, default=None)
    if end is not None and end <= start:
        text = "its time window runs over New Day, so it is now open to the end of the day"
        item.doubt(Reason.TIMES, text)
        end = None
    if item.element.is_on("CYCLIC") and not item.is_folder:
        return _cycles(item, start, min(end or DAY, DAY - 1), new_day)._replace(closes=end)
    if item.stands_for and item.stands_for.end is item:
        return Window([start], None, bool(opens))  # The folder's jobs may end at any time.
    waits = _days_to_wait(item)
    if end is not None:
        if waits:
            text = "a start that misses its window is skipped, and does not wait for the next day's"
            item.keys.note(item.element.line, text)
        return Window([start], end - start, bool(opens), closes=end)
    is_open_ended = waits == _FOR_EVER or any(each["TIMETO"] == ">" for each in elements)
    return Window([start], None if is_open_ended else (waits + 1) * DAY - start, bool(opens))


def _time(item: Item, element: Element, key: str, new_day: int) -> int | None:
    if element[key] in ("", ">"):
        return None
    if (found := clock(element[key])) is None:
        text = f'{key}="{element[key]:.40}" is left out: it is no time such as 2230'
        item.doubt(Reason.UNREADABLE, text, element)
        return None
    return (found - new_day) % DAY


def _days_to_wait(item: Item) -> int:
    """A job stays for as long as its folder does, or the calendar that ordered that."""
    elements = [each.element for each in item.scopes]
    elements += [each for folder in item.scopes[1:] for each in folder.rule_based_calendars]
    given = [each.word("MAXWAIT").replace("FOREVER", str(_FOR_EVER)) or "0" for each in elements]
    if not all(re.fullmatch("0*[0-9]{1,2}", each) for each in given):
        item.doubt(Reason.UNREADABLE, "MAXWAIT is left out: it is not 0 to 99")
        return 0
    return max(int(each[-2:]) for each in given)


def _cycles(item: Item, start: int, end: int, new_day: int) -> Window:
    element, kind = item.element, item.element.word("CYCLIC_TYPE")[:1]
    tolerance = 0
    if kind == "S":
        times = [clock(each) for each in re.split(r"[,\s]+", element["CYCLIC_TIMES_SEQUENCE"])]
        if None in times:
            item.doubt(
                Reason.UNREADABLE, "a time of its cycles is left out: it is not one like 2230"
            )
        starts = sorted({(each - new_day) % DAY for each in times if each is not None})
        tolerance = number(item, "CYCLIC_TOLERANCE", 999)
    elif kind == "V" or element.word("CYCLIC_TYPE") == "INTERVALSEQUENCE":
        items = element["CYCLIC_INTERVAL_SEQUENCE"].split(",")
        starts = sorted(set(accumulate((minutes_in(item, each) for each in items), initial=start)))
        item.doubt(Reason.UNCONFIRMED, "its intervals are gone through once, from start to start")
    else:
        interval = minutes_in(item, element["INTERVAL"])
        if not 0 < interval <= DAY:
            item.doubt(Reason.TIMES, "only a cycle of one minute to one day is translated")
        starts = list(range(start, end + 1, interval or 1))
    if kind != "S" and element.word("IND_CYCLIC").startswith("E"):
        item.doubt(Reason.TIMES, "its interval now counts from each start, and not from each end")
    starts = [each for each in starts if start <= each <= end] or [start]
    if most := number(item, "MAXRERUN", 9999):
        item.doubt(Reason.UNCONFIRMED, f"MAXRERUN is read as at most {most + 1} cycles a day")
        starts = starts[: most + 1]
    gaps = (later - each for each, later in pairwise(starts))
    return Window(starts, tolerance or min(gaps, default=end + 1 - starts[0]), True)
