"""Writes small Control-M exports."""

from datetime import date, timedelta
from xml.sax.saxutils import quoteattr


def tag(name, *inside, **attributes):
    spelt = "".join(f" {key}={quoteattr(str(value))}" for key, value in attributes.items())
    return "\n".join([f"<{name}{spelt}>", *inside, f"</{name}>"])


def job(name, *inside, **attributes):
    """A command for every day, which adds a condition of its own name."""
    given = {"TASKTYPE": "Command", "CMDLINE": "x", "DAYS": "ALL"} | attributes
    return tag("JOB", *inside, adds(name), JOBNAME=name, **given)


def on_weekdays(name, days, *inside, **attributes):
    return job(name, *inside, DAYS="", WEEKDAYS=days, **attributes)


def folder(*inside, kind="FOLDER", name="F", **attributes):
    return tag(kind, *inside, FOLDER_NAME=name, **{"FOLDER_ORDER_METHOD": "SYSTEM"} | attributes)


def export(*folders):
    return tag("DEFTABLE", *folders)


def waits(name, date="ODAT", **attributes):
    return tag("INCOND", NAME=name, ODATE=date, **attributes)


def adds(name, date="ODAT", sign="+"):
    return tag("OUTCOND", NAME=name, ODATE=date, SIGN=sign)


def on(code, *actions):
    """An action that is a bare word, such as OK, is a DOACTION."""
    inside = (each if each.startswith("<") else tag("DOACTION", ACTION=each) for each in actions)
    return tag("ON", *inside, STMT="*", CODE=code)


def variable(name, value):
    return tag("VARIABLE", NAME=f"%%{name}", VALUE=value)


def days_of(year):
    return [date(year, 1, 1) + timedelta(n) for n in range(365 + (year % 4 == 0))]


def calendar(name, is_open, years=range(2026, 2033)):
    flags = {year: "".join("NY"[is_open(day)] for day in days_of(year)) for year in years}
    listed = (tag("YEAR", NAME=year, DAYS=days) for year, days in flags.items())
    return tag("CALENDAR", *listed, NAME=name, TYPE="Regular")
