from datetime import date

import pytest

MARCH, CHRISTMAS = date(2027, 3, 4), date(2027, 12, 25)


def ics(*events):
    body = "".join(f"BEGIN:VEVENT\r\n{each}\r\nEND:VEVENT\r\n" for each in events)
    return f"BEGIN:VCALENDAR\r\n{body}END:VCALENDAR\r\n".replace(" | ", "\r\n")


def test_countries_markets_and_own_dates(read):
    assert read("holidays: gb-eng").closed[date(2027, 5, 31)] == "Spring Bank Holiday"
    assert not read("holidays: NO").is_open(date(2027, 5, 17))
    assert not read("holidays: NYSE").is_open(date(2025, 1, 9))
    assert read("holidays: IL").weekend == {4, 5}
    assert read("holidays: IN-MH").known_until.year < 2100
    own = read("holidays: DE, weekend: Sunday, closed: [4 Mar 2027], open: [2027-12-25]")
    assert own.is_open(CHRISTMAS) and own.is_open(date(2027, 3, 6)) and not own.is_open(MARCH)


@pytest.mark.parametrize(
    "keys, data",
    [
        ("", "2027-03-04,Spring\n2027-12-25,Noël\n"),
        (
            "",
            "\ufeffOur holidays\r\n\r\nName;Day;Date\r\n"
            "Spring;Thu;04/03/2027\r\n;;\r\nNoël;Sat;25/12/2027",
        ),
        ("", 'sep=|\ndate|name\n"March 4, 2027"|Spring\n Sat 25 Dec 2027 |Noël\n'),
        ("", "date\tyear\tholiday\n3/4/2027\t2027\tSpring\n12/25/2027\t2027\tNoël\n"),
        ("encoding: cp1252", "2027/3/4,Spring\n2027/12/25,Noël".encode("cp1252")),
        ("date_format: '%d.%m.%y'", "04.03.27,Spring\n25.12.27,Noël"),
        (
            "column: OBSERVED",
            "on,observed,name\n2027-03-03,2027-03-04,Spring\n2027-12-24,2027-12-25,Noël",
        ),
        ("", "Thu 04/03/2027,Spring\nSat 25/12/2027 00:00,Noël"),
        ("", "No,Date,Name\n#1,2027-03-04,Spring\n# gone,2027-05-05,May\n#2,2027-12-25,Noël"),
        ("", "Holiday date\nWhen,Name\n2027-03-04,Spring\n2027-12-25,Noël"),
        ("match: [spring, noël]", "2027-03-04,Spring\n2027-12-25,Noe\u0308l"),
        ("match: uk", "2027-03-04,Spring,UK\n2027-07-04,Summer,US\n2027-12-25,Noël,UK"),
    ],
)
def test_csv_as_people_save_it(read, keys, data):
    days = read(keys, data)
    assert (days.closed, days.known_until) == (
        {MARCH: "Spring", CHRISTMAS: "Noël"},
        date(2027, 12, 31),
    )


@pytest.mark.parametrize(
    "data, cause",
    [
        ("date\n03/04/2027\n", "days.csv:2: cannot read the date '03/04/2027': it is ambiguous"),
        ("25/12/2027\n12/26/2027\n", "line 1 has the day first"),
        ("25/12/27\n", "date_format"),
        ("date\n2027-01-01\nsoon\n", "days.csv:3"),
        ("2027-02-30\n2027-01-01\n", "days.csv:1"),
        ("2027-01-01,2027-01-02\n", "choose one with `column`"),
        (b"2027-01-01,x\n2027-12-25,No\xebl", "days.csv:2: this is not utf-8"),
        ("24/12/2027 - 31/12/2027,Shut\n", "csv:1: cannot read the date '24/12/2027 - 31/12/2027'"),
        ("Date,Name\nMarch 4,Spring\n2027-12-25,Noël\n", "days.csv:2"),
        ("Date,Name\n,Spring\n2027-12-25,Noël\n", "days.csv:2"),
        ("Date,Name\n46391,Spring\n", "46391 may be a spreadsheet's day number"),
        ("", "found no dates; the file is empty"),
    ],
)
def test_a_doubtful_csv_names_its_cause(read, data, cause):
    assert cause in read("", data)


def test_ics_spans_recurrences_and_exceptions(read):
    data = ics(
        "SUMMARY:Long | DTSTART;VALUE=DATE:20271224 | DTEND;VALUE=DATE:20271226",
        "SUMMARY:Same | DTSTART;VALUE=DATE:20270101 | DTEND;VALUE=DATE:20270101",
        "SUMMARY:Off | DTSTART;VALUE=DATE:20270202 | STATUS:CANCELLED",
        "UID:y | DTSTART;VALUE=DATE:20270304 | RRULE:FREQ=YEARLY;COUNT=3"
        " | EXDATE;VALUE=DATE:20280304",
        "UID:y | RECURRENCE-ID;VALUE=DATE:20290304 | DTSTART;VALUE=DATE:20290305",
    )
    found = sorted(map(str, read("", data, "days.ics").closed))
    assert found == ["2027-01-01", "2027-03-04", "2027-12-24", "2027-12-25", "2029-03-05"]


@pytest.mark.parametrize(
    "data, cause",
    [
        (ics("SUMMARY:A | DTSTART:soon"), "DTSTART"),
        (ics("SUMMARY:A"), "no DTSTART"),
        (ics("DTSTART:20270101")[:-16], "iCalendar file"),
        (ics("SUMMARY:A | DTSTART:20270101 | RECURRENCE-ID:soon"), "days.ics: the event 'A'"),
        ("\n", "is empty"),
        ("<html>", "iCalendar file"),
    ],
)
def test_a_broken_ics_names_its_cause(read, data, cause):
    assert cause in read("", data, "days.ics")


@pytest.mark.parametrize(
    "keys, cause",
    [
        ("holidays: GB-XYZ", "ENG"),
        ("holidays: NYCE", "NYSE"),
        ("weekend: [mon, tue, wed, thu, fri, sat, sun]", "no business day"),
        ("file: none.csv", "No such file"),
    ],
)
def test_a_bad_calendar_names_its_cause(read, keys, cause):
    assert cause in read(keys)


def test_a_working_saturday_must_be_one_in_every_country(read):
    saturday = date(2024, 10, 12)
    assert read("holidays: CN").is_open(saturday)
    assert not read("holidays: [CN, DE]").is_open(saturday)


def test_an_ics_files_zone_matters_only_to_times_of_day(read):
    def in_zone(name, start):
        data = ics(f"DTSTART{start}").replace("\r\n", f"\r\nX-WR-TIMEZONE:{name}\r\n", 1)
        return read("", data, "days.ics")

    assert MARCH in in_zone("Berlin time", ";VALUE=DATE:20270304").closed
    assert MARCH in in_zone("Europe/Berlin", ":20270303T230000Z").closed
    assert "no time zone named 'Berlin time'" in in_zone("Berlin time", ":20270303T230000Z")


@pytest.mark.parametrize("ending", ["\n", "\r", "  \r\n"])
def test_ics_lines_may_end_in_any_way(read, ending):
    data = ics("SUMMARY:Spring FOLD day | DTSTART;VALUE=DATE:20270304").replace("\r\n", ending)
    assert read("", data.replace("FOLD", "\r\n"), "days.ics").closed == {MARCH: "Spring day"}
