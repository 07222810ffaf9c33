"""The runs that Control-M and AutoSys would have made of the estates in `bench.old_estates`.

The models follow each scheduler's own rules, and use nothing of Rota's. Every job succeeds.
"""

from datetime import date, datetime, time, timedelta
from typing import NamedTuple
from zlib import crc32

from bench.old_estates import is_holiday, is_working_day

SYSTEMS = ("LOANS1", "CARDS1", "LEDGER1", "TREASURY1")
LOADS = [f"LOAD_{region}" for region in ("NORTH", "SOUTH", "EAST", "WEST")]
LATENCY = timedelta(seconds=3)
DAY = timedelta(1)


class Ran(NamedTuple):
    system: str
    job: str
    day: date
    start: datetime
    end: datetime


def at(day, hours):
    return datetime.combine(day, time()) + timedelta(hours=hours)


class _Day:
    """One system's runs on one date."""

    def __init__(self, system, day):
        self.system, self.day, self.runs, self.ends = system, day, [], {}

    def run(self, job, *after, minutes=25):
        """It starts after all of these times and jobs, and takes up to so many minutes."""
        start = max(self.ends.get(each, each) for each in after) + LATENCY
        seconds = 30 + crc32(f"{self.system}{job}{start}".encode()) % (60 * minutes)
        self.add(job, start, start + timedelta(seconds=seconds))

    def add(self, job, start, end):
        self.runs.append(Ran(self.system, f"{self.system}_{job}", self.day, start, end))
        self.ends[job] = end


def _working_days(day):
    month = (day.replace(day=1) + n * DAY for n in range(31))
    return [each for each in month if each.month == day.month and is_working_day(each)]


def _stands_for(day, is_wanted):
    """Whether it is such a day, or the last working day before one that is closed."""
    while not is_wanted(day):
        day += DAY
        if is_working_day(day):
            return False
    return True


def controlm_history(days):
    """As a CSV file, with a row for each SMART folder. The new day is at 07:00."""
    rows = ["Job Name,Folder,Order Date,Start Time,End Time,Status"]
    for day in days:
        sessions = [at(day, 7)] * 4  # when each pair of the pool's 8 is free
        systems = [_Day(system, day) for system in SYSTEMS]
        for n, its in enumerate(systems):
            if is_working_day(day):
                _controlm_night(its, sessions, [systems[n - 1].ends["POST"]] if n else [])
                _controlm_others(its, n)
            if day.weekday() == 6:
                its.run("PURGE", at(day, 28))
            its.run("BACKUP", at(day, 23.5))
            folder = Ran(its.system, its.system, day, at(day, 7), max(its.ends.values()))
            for ran in (folder, *its.runs):
                rows.append(f"{ran.job},{ran.system},{day:%y%m%d},{ran.start},{ran.end},Ended OK")
    return "\n".join(rows)


def _controlm_night(its, sessions, above):
    day = its.day
    its.run("FEED", at(day, 19))
    its.run("CHECK", "FEED")
    for load in LOADS:
        sessions.sort()
        its.run(load, "CHECK", sessions[0])
        sessions[0] = its.ends[load]
    its.run("MERGE", *LOADS)
    its.run("POST", "MERGE", *above)
    its.run("EXTRACT", "POST")
    its.run("ACCRUE", "POST", "EXTRACT")  # They share a lock.
    its.run("REPORT", "ACCRUE", "EXTRACT", at(day, 26))
    if _stands_for(day, lambda each: each.weekday() == 4):
        its.run("WEEKLY", "REPORT")
    if day == _working_days(day)[-1]:
        its.run("MONTH_END", "ACCRUE")


def _controlm_others(its, n):
    day = its.day
    if day == _working_days(day)[2]:
        its.run("STATEMENTS", at(day, 21))
    if _stands_for(day, lambda each: each.day == 15):
        its.run("FEES", at(day, 20))
    for quarter in range(8 * 4, 18 * 4 + 1):
        its.run("POLL", at(day, quarter / 4), minutes=2)
    if n < 3:
        its.run("SEND", "EXTRACT" if n < 2 else at(day, 22))
        return
    due = at(day, 8)
    while due <= at(day, 17):
        its.run("SEND", due, minutes=2)
        due = its.ends["SEND"] + timedelta(minutes=5)


def autosys_history(days):
    """As autorep's reports, with a row for each box. The night before them has succeeded."""
    rows = ["Job Name  Last Start  Last End  ST Run/Ntry Pri/Xit"]
    for day in days:
        systems = [_Day(system, day) for system in SYSTEMS]
        for n, its in enumerate(systems):
            if day.weekday() < 5 and not is_holiday(day):
                _autosys_night(its, [systems[n - 1].ends["POST"]] if n else [])
                its.run("SEND", "EXTRACT" if n < 2 else at(day, 22))
            if day.weekday() < 5:
                its.run("REPORT", at(day, 6))
                for hour in (8, 12, 16):
                    its.run("RATES", at(day, hour))
                    its.run("REPRICE", "RATES")
            if day.weekday() == 5:
                its.run("WEEKLY", at(day, 23))
            its.run("BACKUP", at(day, 23.75))
            for ran in its.runs:
                times = f"{ran.start:%m/%d/%Y %H:%M:%S}  {ran.end:%m/%d/%Y %H:%M:%S}"
                rows.append(f"{ran.job}  {times}  SU {len(rows)}/1  0")
    return "\n".join(rows)


def _autosys_night(its, above):
    begin = at(its.day, 19)
    its.run("FEED", begin)
    its.run("CHECK", "FEED")
    for load in LOADS:
        its.run(load, "CHECK")
    its.add("LOADS", its.ends["CHECK"], max(its.ends[load] for load in LOADS))
    its.run("POST", "LOADS", *above)
    its.run("ACCRUE", "POST")
    its.run("CUTOFF", "POST", at(its.day, 23.5))
    its.add("NIGHT", begin, max(its.ends.values()))
    its.run("DASHBOARD", "LOAD_NORTH")
    its.run("EXTRACT", "POST", "ACCRUE")
