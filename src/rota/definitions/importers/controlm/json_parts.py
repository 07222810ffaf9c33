"""The parts of a JSON job or folder: its days, cycles, events, resources and actions."""

import re

from rota.definitions.importers.controlm.elements import MONTHS, Element
from rota.definitions.importers.controlm.json_tree import Object, as_text

_WHEN = {
    "FromTime": "TIMEFROM",
    "ToTime": "TIMETO",
    "MonthDaysCalendar": "DAYSCAL",
    "WeekDaysCalendar": "WEEKSCAL",
    "SpecificDates": "SPECIFIC_DATES",
    "StartDate": "ACTIVE_FROM",
    "EndDate": "ACTIVE_TILL",
}
_DAY_KEYS = {"MonthDays", "WeekDays", "MonthDaysCalendar", "WeekDaysCalendar", "SpecificDates"}
_WHEN_KEYS = {*_WHEN, *_DAY_KEYS, "Months", "DaysRelation", "Schedule", "ActivePeriod"}
_WHEN_KEYS |= {"RuleBasedCalendars", "ConfirmationCalendars"}
_POLICIES = {
    "DoNotOrder": "IGNOREJOB",
    "OrderOnNextConfirmedDay": "NEXTDAY",
    "OrderOnPreviousConfirmedDay": "PREVDAY",
    "OrderAnyway": "NOCONFCAL",
}
_DATES = {
    "OrderDate": "ODAT",
    "RunDate": "ODAT",
    "PreviousOrderDate": "PREV",
    "NextOrderDate": "NEXT",
    "NoDate": "STAT",
    "AnyDate": "****",
}
_SHOUTS = {"DoesNotStart": "LATESUB", "DoesNotEnd": "LATETIME", "ExecutionTime": "EXECTIME"}
_ACTIONS = {"SetToOK": "OK", "SetToNotOK": "NOTOK", "Rerun": "RERUN", "StopCyclicRun": "SPCYC"}


def add_when(element: Element, when: Object) -> None:
    attributes, calendars = element.attributes, when.object("RuleBasedCalendars")
    attributes |= {name: when.text(key) for key, name in _WHEN.items() if key in when}
    attributes |= {f"When.{key}": when.text(key) for key in when if key not in _WHEN_KEYS}
    if when.text("ActivePeriod").lower() == "false":
        attributes["INACTIVE"] = "1"
    if when.text("Schedule").lower() == "never":
        attributes["DAYS"] = "NONE"
        return
    if when.keys() & _DAY_KEYS or not calendars.texts("Included"):
        _add_days(attributes, when)
    if months := [month.upper()[:3] for month in when.texts("Months") if month.upper() != "ALL"]:
        attributes |= {month: str(int(month in months)) for month in MONTHS}
        if set(months) - {*MONTHS, "NON"}:
            attributes["When.Months"] = when.text("Months")
    for confirm in when.objects("ConfirmationCalendars"):
        policy = confirm.text("ExceptionPolicy") or "DoNotOrder"
        attributes["CONFCAL"], attributes["SHIFTNUM"] = map(confirm.text, ("Calendar", "ShiftBy"))
        attributes["SHIFT"] = _POLICIES.get(policy, policy)
    attributes["RULE_BASED_CALENDAR_RELATIONSHIP"] = calendars.text("Relationship")
    for name, value in calendars.pairs:
        if isinstance(value, Object):
            add_typed(element, name, value, "Calendar:RuleBased")
    for mark, key in (("", "Included"), ("!", "Excluded")):
        for name in calendars.texts(key):
            own = "*" if name.upper() == "USE PARENT" else name
            element.add("RULE_BASED_CALENDARS", calendars.line, NAME=mark + own)


def _add_days(attributes: dict[str, str], when: Object) -> None:
    """Unlike in XML, a side that is not given is ALL, and the two are joined by AND."""
    attributes["DAYS_AND_OR"] = when.text("DaysRelation") or "AND"
    for key, name in (("MonthDays", "DAYS"), ("WeekDays", "WEEKDAYS")):
        # NONE is how JSON spells an empty field.
        if when.text(key).upper() != "NONE":
            attributes[name] = when.text(key) or "ALL"
    if not attributes.keys() & {"DAYS", "WEEKDAYS", "DAYSCAL", "WEEKSCAL"}:
        attributes["DAYS"] = "NONE"


def add_rerun(element: Element, key: str, given: Object) -> None:
    attributes = element.attributes
    if given.text("Every"):
        attributes["INTERVAL"] = given.text("Every") + (given.text("Units") or "M")[0]
    attributes["IND_CYCLIC"] = given.text("From") or element["IND_CYCLIC"]
    attributes["MAXRERUN"] = given.text("Times") or element["MAXRERUN"]
    if key == "RerunIntervals":
        attributes.update(CYCLIC_TYPE="V", CYCLIC_INTERVAL_SEQUENCE=given.text("Intervals"))
    elif key == "RerunSpecificTimes":
        attributes.update(CYCLIC_TYPE="S", CYCLIC_TIMES_SEQUENCE=given.text("At"))
        attributes["CYCLIC_TOLERANCE"] = given.text("Tolerance")
    # `Rerun` means cyclic, and `RerunLimit` is for failures.
    if key != "RerunLimit":
        attributes["CYCLIC"] = "1"


def add_typed(element: Element, name: str, given: Object, kind: str) -> None:
    family, _, detail = kind.partition(":")
    line = given.line
    if kind == "WaitForEvents":
        _add_inputs(element, given)
    elif kind in ("AddEvents", "DeleteEvents"):
        for event in given.objects("Events"):
            element.add("OUTCOND", event.line, SIGN=kind[:3], **_event(event))
    elif kind in ("Resource:Pool", "Resource:Semaphore"):
        ends = {"ONOK": given.text("IfOk")[:1], "ONFAIL": given.text("IfFail")[:1]}
        element.add("QUANTITATIVE", line, NAME=name, QUANT=given.text("Quantity"), **ends)
    elif kind in ("Resource:Lock", "Resource:Mutex"):
        mode = given.text("LockType") or given.text("MutexType")
        element.add("CONTROL", line, NAME=name, TYPE=mode[:1], ONFAIL=given.text("IfFail")[:1])
    elif family == "If":
        _add_if(element, given, detail)
    elif family == "Notify":
        sign = {"GreaterThan": ">", "LessThan": "<"}.get(given.text("Criteria"), "~")
        time = sign + given.text("Value") if "Value" in given else given.text("By")
        shout = element.add("SHOUT", line, WHEN=_SHOUTS.get(detail, detail), TIME=time)
        shout.attributes.update(DEST=given.text("Destination"), DAYSOFFSET=given.text("Days"))
    elif kind.startswith("Calendar:RuleBased"):
        rule = element.add("RULE_BASED_CALENDAR", line, NAME=name, ONLY_DEFINED="1")
        add_when(rule, given.object("When"))
    elif family == "Calendar":
        calendar = element.add("CALENDAR", line, NAME=name, TYPE=detail)
        for year in given.object("When").objects("Years"):
            days = {key.upper(): year.text(key) for key in year if key != "Year"}
            calendar.add("YEAR", year.line, NAME=year.text("Year")).attributes.update(days)
    else:
        element.add(kind, line, NAME=name)


def _event(given: Object) -> dict[str, str]:
    return {
        "NAME": given.text("Event"),
        "ODATE": _DATES.get(given.text("Date"), given.text("Date")),
    }


def _add_inputs(element: Element, given: Object) -> None:
    events = given.get("Events")
    last, opening = None, ""
    for each in events if isinstance(events, list) else [events]:
        word = "" if isinstance(each, Object) else as_text(each).strip().upper()
        if isinstance(each, Object):
            last, opening = element.add("INCOND", each.line, OP=opening, **_event(each)), ""
        elif word == "(":
            opening += word
        elif last and word == ")":
            last.attributes["OP"] += word
        elif last and word in ("AND", "OR"):
            last.attributes["AND_OR"] = word
        else:
            element.add("WaitForEvents", given.line, Events=as_text(each))


def _add_if(element: Element, given: Object, detail: str) -> None:
    status = given.text("CompletionStatus").upper()
    if detail == "Output":
        test = {"OUTPUT": given.text("Code"), "STMT": given.text("Statement")}
    elif re.fullmatch(r"[<>!=]*\s*[0-9]+|EVEN|ODD", status):
        test = {"CODE": f"COMPSTAT{'' if status[0] in '<>!=' else '='}{status}"}
    elif status in ("OK", "NOTOK", "ANY"):
        test = {"CODE": status.replace("ANY", "*")}
    else:
        test = {"OTHER": f"{detail} {status or given.text(detail)}"}
    on = element.add("ON", given.line, **test)
    for action in (each for key in given for each in given.objects(key)):
        kind, line = action.text("Type").removeprefix("Action:"), action.line
        if kind in _ACTIONS:
            on.add("DOACTION", line, ACTION=_ACTIONS[kind])
        elif kind in ("Event:Add", "Event:Delete"):
            on.add("DOCOND", line, SIGN=kind[6:9], **_event(action))
        elif kind == "Mail":
            on.add("DOMAIL", line, DEST=action.text("To"), CC_DEST=action.text("CC"))
        elif kind == "Notify":
            on.add("DOSHOUT", line, DEST=action.text("Destination"))
        elif kind == "Run":
            force = on.add("DOFORCEJOB", line, FOLDER_NAME=action.text("Folder"))
            force.attributes["DATACENTER"] = action.text("ControlmServer")
            force.attributes.update(NAME=action.text("Job"), ODATE=_event(action)["ODATE"])
            if action.get("Variables"):
                force.add("VARIABLE", line)
        else:
            on.add(f"DO{kind.upper()}", line)
