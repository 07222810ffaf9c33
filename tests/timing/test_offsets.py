import random
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest

import rota
from rota.errors import InvalidError
from rota.model.schedules import Schedule
from rota.model.timetable import Timetable
from rota.timing.cadence import cadence_of
from rota.timing.calendars import BusinessDays
from rota.timing.cron_slips import cron_slips
from rota.timing.preview import preview
from rota.timing.rules import check_rule, parse_rules

DAY = timedelta(1)
NEVER = frozenset(range(7))
EASTER = BusinessDays(closed={date(2027, 3, 26): "Good Friday", date(2027, 3, 29): "Easter"})
TENTHS = BusinessDays(NEVER, open=frozenset(date(2027, month, 10) for month in range(1, 13)))


def days(first, last):
    return [first + n * DAY for n in range((last - first).days + 1)]


def walk(day, sign, count, business, calendar):
    """The oracle: one offset, a day at a time."""
    if not business:
        return day + sign * count * DAY
    years = {each.year for each in calendar.open} if calendar.weekend == NEVER else None
    left, day = (count, day + sign * DAY) if count else (1, day)
    while years is None or min(years) <= day.year <= max(years):
        left -= calendar.is_open(day)
        if not left:
            return day
        day += sign * DAY
    return None


def some_calendar(chance):
    span = days(date(2026, 1, 1), date(2028, 12, 31))
    kind = chance.choice(["holidays", "sparse", "one year"])
    if kind == "holidays":
        weekend = frozenset(chance.sample(range(7), chance.randint(0, 3)))
        return BusinessDays(weekend, dict.fromkeys(chance.sample(span, 150), "closed"))
    listed = chance.sample(span, 36) if kind == "sparse" else chance.sample(span[365:730], 40)
    return BusinessDays(NEVER, open=frozenset(listed))


def some_rule(chance, calendar):
    """A rule, and the hours that it gives a day."""
    n, start = chance.randint(1, 31), date(2027, 1, 1)

    def is_last_open(day):
        rest = (each for each in days(day + DAY, day + 31 * DAY) if each.month == day.month)
        return calendar.is_open(day) and not any(map(calendar.is_open, rest))

    def every_31_hours(day):
        passed = (day - start).days * 24
        return [h for h in range(24) if (passed + h) % 31 == 0 and 0 <= passed + h < 31 * 200]

    return chance.choice(
        [
            (f"0 6 {n} * *", lambda day: [6] if day.day == n else []),
            ("0 0,23 * * fri-sun", lambda day: [0, 23] if day.weekday() > 3 else []),
            ("0 0 6 L * ?", lambda day: [6] if (day + DAY).day == 1 else []),
            (
                "every business day at 5am, 9pm",
                lambda day: [5, 21] if calendar.is_open(day) else [],
            ),
            ("last business day of month at 22:00", lambda day: [22] if is_last_open(day) else []),
            ("FREQ=HOURLY;INTERVAL=31;COUNT=200", every_31_hours),
        ]
    )


@pytest.mark.parametrize("seed", range(80))
def test_offsets_agree_with_a_walk_from_day_to_day(seed):
    chance = random.Random(seed)
    calendar, zone = some_calendar(chance), ZoneInfo(chance.choice(["UTC", "Asia/Tokyo"]))
    text, hours_on = some_rule(chance, calendar)
    steps = [
        (chance.choice([1, -1]), chance.choice([0, 0, 1, 1, 2, 3, 11]), chance.random() < 0.65)
        for _ in range(chance.randint(1, 4))
    ]
    for sign, count, business in steps:
        text += f" {'+' if sign > 0 else '-'} {count} {'business days' if business else 'days'}"
    expected = set()
    for source in days(date(2025, 6, 1), date(2029, 6, 30)):
        day = source if (hours := hours_on(source)) else None
        for step in steps:
            day = day and walk(day, *step, calendar)
        if day and 2026 <= day.year <= 2028:
            expected |= {datetime.combine(day, time(hour), zone).timestamp() for hour in hours}
    low, start, high = (datetime(y, 1, 1, tzinfo=zone).timestamp() for y in (2026, 2027, 2029))
    rule, found, at = parse_rules([text], zone, start, calendar), [], low - 1
    while (at := rule.next_after(at)) is not None and at < high:
        found.append(at)
    assert found == sorted(expected), text
    for _ in range(3):
        after, until = sorted(chance.uniform(low, high - 1) for _ in range(2))
        assert rule.count_between(after, until) == sum(after < t <= until for t in found), text
        if later := [t for t in found if t > after]:
            assert rule.next_after(after) == later[0], text


def timetable(when, days=EASTER, **keys):
    schedule = Schedule.model_validate({"job": "j", "when": when, "calendar": "c", **keys})
    return Timetable(schedule, 0, days)


def firings(table, first, last):
    """For these business dates, each as its date, its instant and any reason to skip it."""
    found = table.between(*table.span_of(date.fromisoformat(first), date.fromisoformat(last)))
    return [
        f"{f.date:%m-%d} {datetime.fromtimestamp(f.time, table.zone):%a %H:%M}"
        + (f" {f.skip}" if f.skip else "")
        for f in found
    ]


@pytest.mark.parametrize(
    "rule, keys, expected",
    [
        ("0 6 25 * * + 2 business days", {}, ["03-31 Wed 06:00"]),
        ("0 6 27 * * + 1 business day", {}, ["03-30 Tue 06:00"]),
        ("0 6 27 * * +0 Working Days", {}, ["03-30 Tue 06:00"]),
        ("0 6 25 * * + 0 business days", {}, ["03-25 Thu 06:00"]),
        ("0 6 26-29 * * - 0 business days", {}, ["03-25 Thu 06:00"]),
        ("@monthly - 3 business days", {}, ["03-25 Thu 00:00"]),
        ("0 2 28 * * - 0 business days + 1 day", {"date_offset": -1}, ["03-25 Fri 02:00"]),
        ("0 2 28 * * - 0 business days + 1 day", {"on_holiday": "skip"}, ["03-26 Fri 02:00"]),
        ("0 2 26 * * + 1 day", {}, ["03-27 Sat 02:00"]),
        ("0 2 26 * * + 1 day", {"on_holiday": "skip"}, ["03-27 Sat 02:00 holiday"]),
        ("0 2 26 * * + 1 day", {"on_holiday": "next"}, ["03-30 Tue 02:00"]),
        ("0 2 26 * * + 1 day", {"on_holiday": "previous", "date_offset": -1}, ["03-25 Fri 02:00"]),
        (["0 2 26 * * + 1 day", "0 3 27 * *"], {}, ["03-27 Sat 02:00", "03-27 Sat 03:00 holiday"]),
        ("0 6 25 * * + 2 business days", {"start": "2027-03-30"}, ["03-31 Wed 06:00"]),
        ("0 6 25 * * + 2 business days", {"end": "2027-03-30"}, []),
        ("30 1 27 * * + 1 day", {"timezone": "Europe/London"}, ["03-28 Sun 02:00"]),
        ("30 1 28 * * + 1 day", {"timezone": "Europe/London"}, ["03-29 Mon 01:30"]),
    ],
)
def test_offsets_meet_the_keys_of_a_schedule(rule, keys, expected):
    assert firings(timetable(rule, **keys), "2027-03-20", "2027-03-31") == expected


def test_fridays_work_runs_on_saturday_morning():
    table = timetable("every business day at 02:00 + 1 day", date_offset=-1)
    assert firings(table, "2027-03-19", "2027-03-22") == ["03-19 Sat 02:00", "03-22 Tue 02:00"]


def test_days_outside_a_list_of_open_days_do_not_pile_up_on_its_ends():
    for text in ("0 6 15 6 * + 0 business days", "0 6 15 7 * - 0 business days"):
        found = preview(text, "UTC", "2020-01-01", 5, None, TENTHS).times
        assert [each.date() for each in found] == [date(2027, 7, 10)]


def test_a_list_of_open_days_serves_a_business_day_rule():
    found = preview("every business day at 02:00 + 1 day", "UTC", "2027-11-01", 5, None, TENTHS)
    assert [each.date() for each in found.times] == [date(2027, 11, 11), date(2027, 12, 11)]
    with pytest.raises(InvalidError, match="can never fire"):
        check_rule("@daily + 13 business days", ZoneInfo("UTC"), 0, TENTHS)


def test_the_longest_offsets_are_counted_to_the_day():
    expected = walk(date(2027, 1, 1), 1, 4 * 366, True, EASTER)
    text = "0 0 6 1 1 ? 2027" + " + 366 business days" * 4
    assert [t.date() for t in preview(text, "UTC", "2020-01-01", 2, None, EASTER).times] == [
        expected
    ]


def test_an_offset_is_read_out():
    assert preview("0 2 15 * * - 0 business days + 1 day", "UTC", None, 0, None).reading == (
        "at 02:00, on the 15th of the month, moved to the previous business day if closed, "
        "then 1 day later"
    )


@pytest.mark.parametrize(
    "rule, message",
    [
        ("15m after last run + 1 day", "names no day"),
        ("every 2d + 1 business day", "counts elapsed time"),
        ("at 2027-01-04 09:00 + 1 day", "write the day itself"),
        ("@daily + 367 days", "at most 366 days"),
        ("@daily" + " + 1 day" * 5, "at most 4 offsets"),
        ("0 6 * * * + 2 weeks", "at the very end"),
        ("0 6 * * * +2d", "at the very end"),
        ("0 6 * * * - two business days", "at the very end"),
        ("0 6 * * * + -1 day", "at the very end"),
        ("every business day + 1 day at 02:00", "at the very end"),
        ("every business day at 02:00+1 day", "at the very end"),
        ("+ 1 day", "at the very end"),
        ("0 25 * * * + 1 day", "the hour must be"),
        ("0 6 30 2 * + 1 day", "can never fire"),
    ],
)
def test_misuse_is_explained(rule, message):
    with pytest.raises(InvalidError, match=message):
        rota.next_times(rule)


def test_a_slip_in_a_cron_line_is_seen_behind_an_offset():
    assert "no day 31" in next(cron_slips("0 6 31 * * + 1 business day"))


@pytest.mark.parametrize(
    "rules, cadence",
    [
        (["0 6 1 * * - 0 business days"], "month"),
        (["every business day at 02:00 + 1 day"], "date"),
        (["0 6,18 1 * * + 1 day"], None),
        (["0 6 1 * *", "0 6 1 * * + 5 days"], "date"),
        (["0 6 * * sat + 1 business day", "0 7 * * sun + 1 business day"], None),
    ],
)
def test_the_cadence_is_that_of_the_days_before_they_move(rules, cadence):
    assert cadence_of(tuple(rules)) == cadence


@pytest.mark.parametrize(
    "rule, keys",
    [
        ("0 6 1 * * - 0 business days", {}),
        ("last business day of month at 22:00 + 45 business days", {}),
        ("0 6 15 * * - 100 days", {"on_holiday": "next"}),
        ("1st business day of month at 02:00 + 1 day", {"date_offset": -1}),
    ],
)
def test_each_month_has_its_own_firing_wherever_that_lands(rule, keys):
    table = timetable(rule, **keys)
    for month in range(1, 13):
        period = f"month {date(2027, month, 1)}"
        firing = table.only_firing_of(period)
        assert table.period_of_firing(firing) == period
        assert firing.date in table.days_around(firing.date)
