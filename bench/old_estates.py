"""A made-up bank's batch, written as Control-M and AutoSys would export it.

Each of its systems has a night of some twenty jobs, work through the day and at month end, and a
share of what does not carry over: Windows commands, file transfers and conditions from elsewhere.
"""

import json
from datetime import date, timedelta
from xml.sax.saxutils import quoteattr

YEARS = range(2026, 2032)
POOLS = {"DB_SESSIONS": "8"}
_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_SYSTEMS = ("LOANS", "CARDS", "LEDGER", "TREASURY", "PAYROLL", "CLAIMS", "RISK", "BILLING")
_REGIONS = ("NORTH", "SOUTH", "EAST", "WEST")
_NAMES = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")


def _days(year):
    return (date(year, 1, 1) + timedelta(n) for n in range(366 if year % 4 == 0 else 365))


def is_holiday(day):
    return (day.month, day.day) in ((1, 1), (5, 1), (12, 25), (12, 26))


def is_working_day(day):
    return day.weekday() < 5 and not is_holiday(day)


def _systems(count):
    return [f"{_SYSTEMS[n % 8]}{n // 8 + 1}" for n in range(count)]


def _folders(count):
    """Each folder's name, variables and jobs."""
    names = _systems(count)
    for n, system in enumerate(names):
        work = {"calendar": "WORKDAYS"}
        loads = [f"LOAD_{region}" for region in _REGIONS]
        above = [f"{names[n - 1]}_POST"] if n % 4 else []
        jobs = {
            "FEED": {**work, "from": "1900", "watch": f"/in/{system}_%%$ODATE..csv"},
            "CHECK": {**work, "after": ["FEED"], "fails_on": "*REJECTED*"},
            **{name: {**work, "after": ["CHECK"], "pool": 2, "reruns": 2} for name in loads},
            "MERGE": {**work, "after": loads, "ok_code": 4},
            "POST": {
                **work,
                "after": ["MERGE"],
                "outside": above,
                "previous": True,
                "late": "0300",
            },
            "ACCRUE": {**work, "after": ["POST"], "lock": f"{system}_TABLES", "long": 45},
            "EXTRACT": {**work, "after": ["POST"], "lock": f"{system}_TABLES"},
            "REPORT": {**work, "after": ["ACCRUE", "EXTRACT"], "from": "0200", "to": "0600"},
            "WEEKLY": {"weekdays": [5], "confirm_with": "WORKDAYS", "after": ["REPORT"]},
            "MONTH_END": {"days": ["L1"], **work, "after": ["ACCRUE"]},
            "STATEMENTS": {"days": ["D3"], **work, "from": "2100", "confirm": n % 5 == 0},
            "FEES": {"days": ["15"], "confirm_with": "WORKDAYS", "from": "2000"},
            "POLL": {**work, "from": "0800", "to": "1800", "every": 15},
            "REPAIR": {**work, "after_failure": "POST"},
            "PURGE": {"weekdays": [0], "from": "0400"},
            "BACKUP": {"days": ["ALL"], "from": "2330", "password": True},
        }
        jobs["SEND"] = [
            {**work, "after": ["EXTRACT"], "type": "FILE_TRANS"},
            {**work, "after": ["EXTRACT"], "command": "D:\\batch\\send.bat"},
            {**work, "outside": ["MAINFRAME_CLOSE"]},
            {**work, "from": "0800", "to": "1700", "every": 5, "from_end": True},
        ][n % 4]
        for name, job in jobs.items():
            job["inputs"] = [f"{system}_{each}-OK" for each in job.get("after", ())]
            job["inputs"] += [f"{each}-OK" for each in job.get("outside", ())]
            job["inputs"] += [f"{system}_POST-FAILED"] if "after_failure" in job else []
            secret = " -P %%DB_PASSWORD" if "password" in job else ""
            job.setdefault("command", f"%%BIN/{name.lower()}.sh %%$ODATE{secret}")
            job.update(name=f"{system}_{name}", host=f"batch{n % 3 + 1}", is_post=name == "POST")
        yield (
            system,
            {"BIN": f"/opt/{system.lower()}/bin", "DB_PASSWORD": "n0t-real"},
            jobs.values(),
        )


def _tag(tag, inside="", **attributes):
    spelt = "".join(f" {key}={quoteattr(str(value))}" for key, value in attributes.items() if value)
    return f"<{tag}{spelt}>\n{inside}</{tag}>\n" if inside else f"<{tag}{spelt}/>\n"


def _xml_job(job):
    name, get = job["name"], job.get
    parts = [_tag("INCOND", NAME=each, ODATE="ODAT", AND_OR="A") for each in job["inputs"]]
    parts.append(_tag("OUTCOND", NAME=f"{name}-OK", ODATE="ODAT", SIGN="+"))
    failed = _tag("DOMAIL", DEST="ops@example.com", SUBJECT="%%JOBNAME failed")
    if get("previous"):
        parts.append(_tag("INCOND", NAME=f"{name}-OK", ODATE="PREV", AND_OR="A"))
    if job["is_post"]:
        failed += _tag("DOCOND", NAME=f"{name}-FAILED", ODATE="ODAT", SIGN="+")
    if get("reruns"):
        failed += _tag("DOACTION", ACTION="RERUN")
    parts.append(_tag("ON", failed, STMT="*", CODE="NOTOK"))
    if get("ok_code"):
        parts.append(_tag("ON", _tag("DOACTION", ACTION="OK"), STMT="*", CODE="COMPSTAT EQ 4"))
    if get("fails_on"):
        parts.append(_tag("ON", _tag("DOACTION", ACTION="NOTOK"), STMT="*", CODE=job["fails_on"]))
    if get("pool"):
        parts.append(_tag("QUANTITATIVE", NAME="DB_SESSIONS", QUANT=2, ONFAIL="R", ONOK="R"))
    if get("lock"):
        parts.append(_tag("CONTROL", NAME=job["lock"], TYPE="E"))
    if get("late"):
        parts.append(_tag("SHOUT", WHEN="LATESUB", TIME=job["late"], DEST="EM"))
    if get("long"):
        parts.append(_tag("SHOUT", WHEN="EXECTIME", TIME=f">{job['long']:03}", DEST="EM"))
    if get("watch"):
        parts.append(_tag("VARIABLE", NAME="%%FileWatch-FILE_PATH", VALUE=job["watch"]))
    return _tag(
        "JOB",
        "".join(parts),
        JOBNAME=name,
        APPLICATION="BANK",
        TASKTYPE="Command",
        APPL_TYPE="FileWatch" if get("watch") else get("type", "OS"),
        CMDLINE=job["command"],
        NODEID=job["host"],
        RUN_AS="batch",
        CONFIRM=int(get("confirm", False)),
        DAYS=",".join(get("days", ())),
        WEEKDAYS=",".join(map(str, get("weekdays", ()))),
        DAYSCAL=get("calendar"),
        CONFCAL=get("confirm_with"),
        SHIFT="Prev Day" if get("confirm_with") else "Ignore Job",
        TIMEFROM=get("from"),
        TIMETO=get("to"),
        CYCLIC=int("every" in job),
        INTERVAL=f"{get('every', 5):05}M",
        IND_CYCLIC="E" if get("from_end") else "S",
        MAXRERUN=get("reruns"),
        CREATION_DATE="20240101",
        **dict.fromkeys(_MONTHS, 1),
    )


def controlm_xml(systems):
    """The folders, and the calendars."""
    folders = []
    for name, variables, jobs in _folders(systems):
        parts = [_tag("VARIABLE", NAME=f"%%{key}", VALUE=value) for key, value in variables.items()]
        parts += [*map(_xml_job, jobs), _tag("RULE_BASED_CALENDAR", NAME="EVERYDAY", DAYS="ALL")]
        inside = "".join(parts)
        folders.append(_tag("SMART_FOLDER", inside, FOLDER_NAME=name, FOLDER_ORDER_METHOD="SYSTEM"))
    flags = {year: "".join("NY"[is_working_day(day)] for day in _days(year)) for year in YEARS}
    years = "".join(_tag("YEAR", NAME=year, DAYS=days) for year, days in flags.items())
    calendar = _tag("CALENDAR", years, NAME="WORKDAYS", TYPE="Regular")
    return _tag("DEFTABLE", "".join(folders)), _tag("DEFCAL", calendar)


def _json_job(job):
    name, get = job["name"], job.get
    when = {
        "MonthDays": get("days"),
        "WeekDays": [_NAMES[number] for number in get("weekdays", ())],
        "MonthDaysCalendar": get("calendar"),
        "FromTime": get("from"),
        "ToTime": get("to"),
        "ConfirmationCalendars": get("confirm_with")
        and {"Calendar": "WORKDAYS", "ExceptionPolicy": "OrderOnPreviousConfirmedDay"},
    }
    events = [{"Event": each} for each in job["inputs"]]
    events += [{"Event": f"{name}-OK", "Date": "PreviousOrderDate"}] if get("previous") else []
    failed = {"Type": "If:CompletionStatus", "CompletionStatus": "NOTOK"}
    failed["Mail"] = {"Type": "Action:Mail", "To": "ops@example.com"}
    if job["is_post"]:
        failed["Tell"] = {"Type": "Event:Add", "Event": f"{name}-FAILED"}
    if get("reruns"):
        failed["Again"] = {"Type": "Action:Rerun"}
    kind = "FileWatcher:Create" if get("watch") else "FileTransfer" if get("type") else "Command"
    found = {
        "Type": f"Job:{kind}",
        "Command": job["command"],
        "Path": get("watch"),
        "Host": job["host"],
        "Confirm": get("confirm"),
        "When": {key: value for key, value in when.items() if value},
        "Rerun": get("every")
        and {"Every": str(job["every"]), "From": "End" if get("from_end") else "Start"},
        "RerunLimit": get("reruns") and {"Times": "2", "Every": "5"},
        "Inputs": events and {"Type": "WaitForEvents", "Events": events},
        "Outputs": {"Type": "AddEvents", "Events": [{"Event": f"{name}-OK"}]},
        "IfFailed": failed,
        "IfWarned": get("ok_code")
        and {"Type": "If", "CompletionStatus": "4", "Do": {"Type": "Action:SetToOK"}},
        "IfRejected": get("fails_on")
        and {"Type": "If:Output", "Code": job["fails_on"], "Do": {"Type": "Action:SetToNotOK"}},
        "DB_SESSIONS": get("pool") and {"Type": "Resource:Pool", "Quantity": "2"},
        get("lock"): get("lock") and {"Type": "Resource:Lock", "LockType": "Exclusive"},
        "Late": get("late")
        and {"Type": "Notify:DoesNotStart", "By": job["late"], "Destination": "EM"},
        "Long": get("long")
        and {
            "Type": "Notify:ExecutionTime",
            "Criteria": "GreaterThan",
            "Value": str(job["long"]),
            "Destination": "EM",
        },
    }
    return {key: value for key, value in found.items() if value}


def controlm_json(systems):
    """The folders, and the calendars."""
    folders = {"Defaults": {"Application": "BANK", "RunAs": "batch"}}
    for name, variables, jobs in _folders(systems):
        folders[name] = {
            "Type": "Folder",
            "Variables": [{key: value} for key, value in variables.items()],
            **{job["name"]: _json_job(job) for job in jobs},
        }
    years = [{"Year": str(year)} for year in YEARS]
    for listed, year in zip(years, YEARS, strict=True):
        for day in filter(is_working_day, _days(year)):
            listed.setdefault(_MONTHS[day.month - 1], []).append(str(day.day))
    calendar = {"WORKDAYS": {"Type": "Calendar:Regular", "When": {"Years": years}}}
    return json.dumps(folders, indent=2), json.dumps(calendar)


def _timed(times, days="mo,tu,we,th,fr", **more):
    return {"date_conditions": 1, "days_of_week": days, "start_times": f'"{times}"', **more}


def _jil_jobs(n, system, above):
    """Each job's name, box and attributes. A condition's @ stands for the system."""
    loads = [f"LOAD_{region}" for region in _REGIONS]
    night = _timed("19:00", exclude_calendar="holidays", must_complete_times='"29:00"')
    yield "NIGHT", None, {"job_type": "BOX", **night}
    yield "FEED", "NIGHT", {"job_type": "FW", "watch_file": f"/in/{system}.csv"}
    yield "CHECK", "NIGHT", {"condition": "s(@FEED)", "max_exit_success": 4}
    yield "LOADS", "NIGHT", {"job_type": "BOX", "condition": "s(@CHECK)"}
    for name in loads:
        yield name, "LOADS", {"n_retrys": 2, "term_run_time": 90}
    outside = f" & s({above}_POST)" if n % 4 else ""
    yield "POST", "NIGHT", {"condition": f"s(@LOADS){outside}", "max_run_alarm": 45}
    yield "REPAIR", "NIGHT", {"condition": "f(@POST)"}
    yield "ACCRUE", "NIGHT", {"condition": "s(@POST) | s(@REPAIR)"}
    yield "CUTOFF", "NIGHT", {"condition": "s(@POST)", **_timed("23:30", "all")}
    yield "DASHBOARD", None, {"condition": "s(@LOAD_NORTH)"}
    yield "EXTRACT", None, {"condition": "s(@POST,0) & s(@ACCRUE,0)"}
    yield "REPORT", None, _timed("06:00", condition="s(@NIGHT)", must_start_times='"06:30"')
    yield "WEEKLY", None, _timed("23:00", "sa", condition="s(@NIGHT)")
    yield "RATES", None, _timed("08:00,12:00,16:00")
    yield "REPRICE", None, {"condition": "s(@RATES)"}
    yield "BACKUP", None, _timed("23:45", "all", envvars="DB_PASSWORD=n0t-real")
    yield "SEND", None, [
        {"job_type": "FTP", "condition": "s(@EXTRACT)"},
        {"command": "D:\\batch\\send.bat", "condition": "s(@EXTRACT)"},
        {"condition": "s(MAINFRAME_CLOSE^PRD)"},
        {"condition": 'v(SEND_FILES) = "yes"'},
    ][n % 4]  # fmt: skip


def jil(systems):
    """The jobs, and the calendars."""
    names, lines = _systems(systems), []
    for n, system in enumerate(names):
        for name, box, given in _jil_jobs(n, system, names[n - 1]):
            kind = given.pop("job_type", "CMD")
            keys = {"box_name": f"{system}_{box}"} if box else {}
            if kind == "CMD":
                keys["command"] = f"/opt/{system.lower()}/bin/{name.lower()}.sh"
                keys["std_out_file"] = "/log/$AUTO_JOB_NAME.out"
            keys |= {} if kind == "BOX" else {"machine": f"batch{n % 3 + 1}"}
            keys |= {"owner": "batch", "permission": "gx,mx", "alarm_if_fail": 1, **given}
            lines.append(f"\ninsert_job: {system}_{name}   job_type: {kind}")
            lines += (f"{key}: {value}".replace("@", f"{system}_") for key, value in keys.items())
    holidays = (
        f"{day:%m/%d/%Y} 00:00" for year in YEARS for day in filter(is_holiday, _days(year))
    )
    return "\n".join(lines), "\n".join(["calendar: holidays", *holidays])
