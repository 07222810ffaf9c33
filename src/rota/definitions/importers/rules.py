"""Times of day and sets of numbers, as a schedule's rules spell them."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from rota.timing.words import WEEKDAYS

DAY = 24 * 60  # in minutes
DAY_NAMES = [name[:3].lower() for name in WEEKDAYS]


def clock_time(minute: int) -> str:
    return f"{minute % DAY // 60:02}:{minute % 60:02}"


def spans(numbers: Iterable[int]) -> list[str]:
    runs: list[list[int]] = []
    for number in numbers:
        if runs and runs[-1][-1] == number - 1:
            runs[-1][1:] = [number]
        else:
            runs.append([number])
    return ["-".join(map(str, run)) for run in runs]


def field(numbers: Collection[int], size: int) -> str:
    """A cron field, which can hold `size` numbers."""
    return "*" if len(numbers) == size else ",".join(spans(sorted(numbers)))


def weekday_field(weekdays: Collection[int]) -> str:
    """Monday is 0."""
    if len(weekdays) == 7:
        return "*"
    # Cron's week begins on Sunday, so no range may end there.
    parts = (["6"] if 6 in weekdays else []) + spans(sorted(set(weekdays) - {6}))
    return ",".join("-".join(DAY_NAMES[int(n)] for n in part.split("-")) for part in parts)


def time_groups(minutes: Iterable[int]) -> list[tuple[tuple[int, ...], list[int]]]:
    """Minutes of the day as few pairs of minutes and hours, each of which one rule can say."""
    hours: dict[int, list[int]] = defaultdict(list)
    for minute in sorted(minutes):
        hours[minute // 60].append(minute % 60)
    alike: dict[tuple[int, ...], list[int]] = defaultdict(list)
    for hour, within in hours.items():
        alike[tuple(within)].append(hour)
    return list(alike.items())


def cron_rules(minutes: Iterable[int], days: str) -> list[str]:
    """`days` is the last three fields."""
    return [f"{field(m, 60)} {field(h, 24)} {days}" for m, h in time_groups(minutes)]


def one_or_more(rules: list[str]) -> str | list[str]:
    return rules[0] if len(rules) == 1 else rules
