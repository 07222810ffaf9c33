"""The schedule that comes out fires on just the days on which Control-M would order the job.

The oracle asks of one day at a time, and shares nothing with the importer.
"""

import os
import random
from datetime import UTC, date, datetime, timedelta
from functools import cache

import pytest

from support.controlm import calendar, export, folder, job, tag

FIRST, LAST = date(2027, 2, 1), date(2030, 1, 31)
JOBS = int(os.environ.get("ROTA_FUZZ_ROUNDS", "50"))
MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
DAY = timedelta(1)
CALENDARS = {
    "WORK": cache(lambda day: day.weekday() < 5 and random.Random(day.toordinal()).random() > 0.06),
    "SHOP": lambda day: day.weekday() < 6 and (day.month, day.day) not in ((1, 1), (5, 1)),
    "FEW": cache(lambda day: random.Random(-day.toordinal() * 7).random() < 0.08),
}


@cache
def period_of(day, is_week, name):
    """The working days of the day's week or month."""
    near = (day + timedelta(n) for n in range(-31, 32))
    key = (lambda each: each.isocalendar()[:2]) if is_week else (lambda each: each.month)
    return [each for each in near if key(each) == key(day) and is_open(name, each)]


def is_open(name, day):
    return CALENDARS[name](day) if name else True


def is_named(token, day, is_week, name):
    number = int(token.lstrip("DL"))
    if token[0] not in "DL":
        return number == (day.isoweekday() % 7 if is_week else day.day)
    days = period_of(day, is_week, name)
    return number <= len(days) and day == days[number - 1 if token[0] == "D" else -number]


def is_rolled_to(day, is_source, is_allowed, direction):
    """Whether this is the first allowed day from some source day."""
    earlier = day
    while is_allowed(day) and not is_source(earlier):
        earlier -= DAY * direction
        if is_allowed(earlier):
            return False
    return is_allowed(day)


def side(tokens, name, day, is_week):
    """Whether the side chooses the day, and whether it excludes it."""

    def has(sign, each):
        signed = (token[len(sign) :] for token in tokens if token[0].strip("0123456789DLA") == sign)
        return any(one == "ALL" or is_named(one, each, is_week, name) for one in signed)

    def allowed(each):
        return is_open(name, each) and not has("-", each)

    whole = name and all(token[0] in "+-" for token in tokens)
    chosen = has("+", day) or (is_open(name, day) and (whole or has("", day)))
    for sign, direction in ((">", 1), ("<", -1)):
        if any(token[0] == sign for token in tokens):
            chosen = chosen or is_rolled_to(day, lambda d, s=sign: has(s, d), allowed, direction)
    return chosen, has("-", day)


def selects(rule, day):
    sides = [
        side([*filter(None, rule.get(key, "").split(","))], rule.get(name), day, key != "DAYS")
        for key, name in (("DAYS", "DAYSCAL"), ("WEEKDAYS", "WEEKSCAL"))
        if rule.get(key) or rule.get(name)
    ]
    joined = all if rule["DAYS_AND_OR"] == "A" else any
    is_excluded = any(excluded for _, excluded in sides)
    return rule[MONTHS[day.month - 1]] and joined(chosen for chosen, _ in sides) and not is_excluded


def is_ordered(rule, day):
    if not (name := rule.get("CONFCAL")):
        return selects(rule, day)

    def open_(each):
        return is_open(name, each)

    def confirmed(each):
        if direction := {"Next Day": 1, "Prev Day": -1}.get(rule["SHIFT"]):
            return is_rolled_to(each, lambda one: selects(rule, one), open_, direction)
        return (open_(each) or rule["SHIFT"] == "No Confcal") and selects(rule, each)

    def shifted(each, count):
        if count == 0:
            return confirmed(each)
        way = 1 if count > 0 else -1
        return is_rolled_to(each, lambda one: shifted(one - DAY * way, count - way), open_, way)

    return shifted(day, rule["SHIFTNUM"])


def any_rule(chance):
    rule = {"DAYS_AND_OR": chance.choice("AO")}
    all_year = chance.random() < 0.7
    rule |= {month: int(all_year or chance.random() < 0.5) for month in MONTHS} | {"MAR": 1}
    sides = [("DAYS", "DAYSCAL", range(1, 32)), ("WEEKDAYS", "WEEKSCAL", range(7))]
    for key, name, numbers in chance.sample(sides, chance.choice([1, 1, 2])):
        forms = ["", "", "L", "-", "-L"]
        if chance.random() < 0.5:
            rule[name] = chance.choice(["WORK", "WORK", "SHOP", "FEW"])
            forms += ["D", "D", "+", ">", "<", "-D"]
        if chance.random() < 0.6:
            forms = [chance.choice([each for each in forms if "-" not in each])]
        tokens = [
            f"{form}{chance.randint(1, 4) if form[-1:] in ('D', 'L') else chance.choice(numbers)}"
            for form in chance.choices(forms, k=chance.randint(name not in rule, 3))
        ]
        only_excludes = name not in rule and all(token[0] == "-" for token in tokens)
        rule[key] = ",".join(["ALL", *tokens] if only_excludes else tokens)
    if chance.random() < 0.4:
        rule["CONFCAL"] = chance.choice(["WORK", "WORK", "SHOP"])
        rule["SHIFT"] = chance.choice(["Ignore Job", "Next Day", "Prev Day", "No Confcal"])
        rule["SHIFTNUM"] = chance.choice([0, 0, 0, 1, -2, 3])
    return rule


def planned(virtual, found, first=FIRST, last=LAST):
    """For each job, its dates with their times."""
    seen = {name: {} for name in found.jobs}
    for each in virtual.client.plan(str(first), str(last + DAY), found.path).firings:
        day = date.fromisoformat(str(each.date))
        if each.outcome == "run" and first <= day <= last:
            assert seen[each.job].setdefault(day, each.time) == each.time
    return seen


def with_calendars(controlm, *inside, **options):
    calendars = tag("DEFCAL", *(calendar(name, test) for name, test in CALENDARS.items()))
    return controlm(export(*inside), calendars, **options)


@pytest.mark.parametrize("batch", range(JOBS // 50))
def test_a_schedule_has_the_days_of_its_rule(controlm, virtual, batch):
    seeds = range(batch * 50, batch * 50 + 50)
    rules = {f"J{seed}": any_rule(random.Random(seed)) for seed in seeds}
    hours = {name: (22, 2)[n % 2] for n, name in enumerate(rules)}
    jobs = (
        job(name, **{"DAYS": ""} | rules[name], TIMEFROM=f"{hours[name]:02}00") for name in rules
    )
    found = with_calendars(controlm, folder(*jobs))
    assert found.doubts == ""
    days = [FIRST + DAY * n for n in range((LAST - FIRST).days + 1)]
    for name, got in planned(virtual, found).items():
        hour = hours[name] + 24 * (hours[name] < 7)
        ordered = (day for day in days if is_ordered(rules[name], day))
        wanted = {
            d: datetime(d.year, d.month, d.day, tzinfo=UTC) + timedelta(hours=hour) for d in ordered
        }
        assert got == wanted, (rules[name], found.jobs[name].get("schedule"))


@pytest.mark.parametrize(
    ("rule", "when"),
    [
        ({"WEEKDAYS": "1,2,3,4,5"}, "0 7 * * mon-fri"),
        ({"DAYS": "ALL", "WEEKDAYS": "1"}, "0 7 * * *"),
        ({"DAYS": "01,15", "MAR": 1, "SEP": 1}, "0 7 1,15 3,9 *"),
        ({"DAYS": "31", "MAY": 1}, "0 7 31 5 *"),
        ({"DAYS": "L1"}, "0 0 7 L * ?"),
        ({"DAYSCAL": "WORK"}, "every business day at 07:00"),
        ({"DAYS": "L2", "DAYSCAL": "WORK"}, "2nd last business day of month at 07:00"),
        ({"DAYS": ">25", "DAYSCAL": "WORK"}, "0 7 25 * * + 0 business days"),
        (
            {"DAYS": "25", "CONFCAL": "WORK", "SHIFT": "PREVDAY", "SHIFTNUM": "-02"},
            "0 7 25 * * - 0 business days - 2 business days",
        ),
    ],
)
def test_common_rules_stay_rules(controlm, rule, when):
    found = with_calendars(controlm, folder(job("a", **{"DAYS": ""} | rule)))
    assert found.jobs["a"]["schedule"]["when"] == when
    assert set(found.document.get("calendars", ())) <= {"WORK"}


def test_rule_based_calendars_and_the_folder_limit_a_job(controlm, virtual):
    def names(*calendars):
        return [tag("RULE_BASED_CALENDARS", NAME=name) for name in calendars]

    inside = [
        tag("RULE_BASED_CALENDAR", NAME="EARLY", WEEKDAYS="1,2,3"),
        tag("RULE_BASED_CALENDAR", NAME="FRIDAY", WEEKDAYS="5"),
        job("all", *names("*"), DAYS=""),
        job("one", *names("FRIDAY"), DAYS=""),
        job("or", *names("FRIDAY"), DAYS="2,4"),
        job("and", *names("EARLY"), DAYS="2,5", RULE_BASED_CALENDAR_RELATIONSHIP="A"),
        job("but", *names("*", "!THIRD"), DAYS=""),
        tag("SUB_FOLDER", *names("FRIDAY"), job("below"), JOBNAME="S"),
    ]
    of_the_server = tag("RULE_BASED_CALENDAR", NAME="THIRD", DAYS="3")
    found = controlm(export(folder(*inside, kind="SMART_FOLDER", DAYS="ALL"), of_the_server))
    seen = planned(virtual, found, FIRST, date(2027, 2, 7))
    assert {name: [day.day for day in days] for name, days in seen.items()} == {
        "all": [1, 2, 3, 5],
        "one": [5],
        "or": [2, 5],
        "and": [2],
        "but": [1, 2, 5],
        "below": [5],
    }


@pytest.mark.parametrize(
    ("bounds", "days"),
    [
        ({"ACTIVE_FROM": "20270202", "ACTIVE_TILL": "20270203"}, [2, 3]),
        ({"ACTIVE_FROM": "20270204", "ACTIVE_TILL": "20270201"}, [1, 4, 5]),
        ({"ACTIVE_TILL": "20200101"}, []),
        ({"ACTIVE_FROM": "99991231"}, []),
        ({"ACTIVE_FROM": "20200101", "ACTIVE_TILL": "99991231"}, [1, 2, 3, 4, 5]),
    ],
)
def test_an_active_period_is_one_of_order_dates(controlm, virtual, bounds, days):
    found = controlm(export(folder(job("a", TIMEFROM="0200", **bounds))))
    assert [day.day for day in planned(virtual, found, FIRST, date(2027, 2, 5))["a"]] == days


def test_the_site_says_which_weekday_is_first(controlm):
    found = controlm(export(folder(job("a", DAYS="", WEEKDAYS="1,0"))), week_start="sun")
    assert found.jobs["a"]["schedule"]["when"] == "0 7 * * sun,sat"


@pytest.mark.parametrize("days", [{"DAYS": "ALL"}, {"WEEKDAYS": "1"}])
def test_a_job_does_not_hang_on_a_calendar_that_only_its_neighbours_use(controlm, days):
    inside = [
        tag("RULE_BASED_CALENDAR", NAME="OWN", **days),
        tag("RULE_BASED_CALENDAR", NAME="OTHER", DAYS="L1", DAYSCAL="GONE", ACTIVE_TILL="20270601"),
        job("a", tag("RULE_BASED_CALENDARS", NAME="OWN"), DAYS=""),
    ]
    found = controlm(export(folder(*inside, kind="SMART_FOLDER")))
    assert (found.doubts, "calendars" in found.document) == ("", False)


@pytest.mark.parametrize(
    ("calendars", "words"),
    [
        ([calendar("W", CALENDARS["SHOP"], [2026])], "lacks the year 2027"),
        ([calendar("W", CALENDARS["SHOP"], [2027, 2029])], "lacks the year 2028"),
        ([calendar("W", CALENDARS[name], [2027]) for name in ("SHOP", "WORK")], "other days at"),
    ],
    ids=range(3),
)
def test_a_calendar_in_doubt_pauses_its_jobs(controlm, calendars, words):
    found = controlm(export(folder(job("a", DAYSCAL="W")), *calendars))
    assert (words in found.doubts, found.paused) == (True, ["a"])


def test_a_job_begins_with_its_calendar(controlm, virtual):
    found = controlm(
        export(folder(job("a", DAYSCAL="W")), calendar("W", CALENDARS["SHOP"], [2028]))
    )
    assert min(planned(virtual, found, date(2027, 12, 1), date(2028, 1, 9))["a"]) == date(
        2028, 1, 3
    )
